-- Notes an import's upload in parts, so that a job frees them if it is never completed.
-- ARGV: the subject, and what a cloud needs to abort it, or empty once it is complete
-- Returns: ok

if ARGV[7] == '' then
  call('HDEL', UPLOADS, ARGV[6])
  call('ZREM', OBJECT_JOBS, discard_job(ARGV[6]))
else
  call('HSET', UPLOADS, ARGV[6], DOOMED .. ARGV[7])
  call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + 86400000), discard_job(ARGV[6]))
end
return { 'ok' }
