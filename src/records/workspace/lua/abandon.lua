-- Has an upload's object discarded now, unless its name points at it after all.
-- ARGV: the name, the subject, what a cloud needs to abort it or empty
-- Returns: ok

if subject_of(call('HGET', LIVE, 'a:' .. ARGV[6])) ~= ARGV[7] then
  call('HSET', UPLOADS, ARGV[7], DOOMED .. ARGV[8])
  call('ZADD', OBJECT_JOBS, int(NOW_MILLIS), discard_job(ARGV[7]))
end
return { 'ok' }
