-- The job that ends a memory's index entries. If the memory is still there, it comes back later.
-- Returns: ok

local life = call('PTTL', RECORD)
if life == -2 then
  forget()
  changed()
elseif life == -1 then
  call('ZREM', JOBS, JOB)
else
  call('ZADD', JOBS, int(NOW_MILLIS + life + 1), JOB)
end
return { 'ok' }
