-- ARGV: 1 to leave a result out
-- Returns: ok, description | overdue, description | missing

local t = open()
if not t then
  return { 'missing' }
end
local is_brief = ARGV[5] == '1' and t.status == SHARED.TASK_COMPLETED
return { is_live(t) and has_lapsed(t, NOW_MILLIS) and 'overdue' or 'ok', describe(is_brief and '' or 'outcome') }
