-- Removes a task of a user who is being erased, or has been.
-- KEYS: the user's fence
-- ARGV: the index entry by which it was found, 1 if the erasure must still be under way
-- Returns: ok, 1 if it was still there, 1 if it may have an object | stale (the erasure has ended)

if ARGV[6] == '1' and not erasing(KEYS[7]) then
  return { 'stale' }
end
local t, has_object = open(), call('ZSCORE', OBJECT_JOBS, OBJECT_JOB)
if has_object then
  call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + (t and is_live(t) and UPLOAD_MILLIS or 0)), OBJECT_JOB)
end
call('ZREM', INDEX, ARGV[5])
forget()
if t and is_live(t) then
  ring()
end
return { 'ok', t and 1 or 0, has_object and 1 or 0 }
