-- The two ends of a job that removes objects. The first dooms an upload that is still marked
-- running, and the second takes the job off the queue.
-- ARGV: the job, the token of its lease, its subject, 1 at the second end
-- Returns: ok, what a cloud needs to abort the upload or empty | stale

if tonumber(call('ZSCORE', OBJECT_JOBS, ARGV[6]) or '') ~= tonumber(ARGV[7]) then
  return { 'stale' }
end
if ARGV[9] == '1' then
  call('HDEL', UPLOADS, ARGV[8])
  call('ZREM', OBJECT_JOBS, ARGV[6])
  return { 'ok', '' }
end
local upload = call('HGET', UPLOADS, ARGV[8])
if upload then
  call('HSET', UPLOADS, ARGV[8], DOOMED .. string.sub(upload, 3))
end
return { 'ok', upload and string.sub(upload, 3) or '' }
