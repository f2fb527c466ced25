-- The job of a thread that has runs: it finds a lapsed one, and removes those that ended long ago.
-- Returns: ok | overdue

local t = open('owner')
local r = t and t.run and read_run(t.run, 2)
if r and is_overdue(r) then
  return { 'overdue' }
end
local due = r and r.deadline
if t then
  keep_runs(ended_runs(), function(other)
    due = math.min(due or other.deadline, other.deadline)
    return true
  end)
end
if due then
  schedule('l', nil, due - NOW_MILLIS)
else
  call('ZREM', JOBS, job('l'))
end
return { 'ok' }
