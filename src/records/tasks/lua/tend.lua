-- A task's job: it ends one whose lease has lapsed, and removes what is left of one that has expired.
-- Returns: ok

local t = open()
if not t then
  forget()
elseif is_live(t) and has_lapsed(t, NOW_MILLIS) then
  t.lapsed = 1
  save(t, t.cancel == 1 and SHARED.TASK_CANCELLED or SHARED.TASK_FAILED, {})
else
  schedule(t)
end
return { 'ok' }
