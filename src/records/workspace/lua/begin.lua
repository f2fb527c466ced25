-- Records the intent to write an object, after the checks that need not wait for its bytes.
-- ARGV: the name, the expected version, the most artifacts, the most bytes, the lease in
--   milliseconds, the random part of the subject
-- Returns: ok, subject, the bytes that there is room for, the session's time to live
--   | known | conflict, version | crowded | ended, status | missing | damaged

local s, bucket = open(BUCKET)
if not s then
  return bucket
end
-- Only the commit has the checksum, and so can tell whether a known key is a true repeat.
if recall(recent(s, bucket)) then
  return { 'known' }
end
local old = call('HGET', LIVE, 'a:' .. ARGV[6])
local refusal = unusable(s) or unexpected(ARGV[7], version_of(old))
  or not old and s.artifacts >= tonumber(ARGV[8]) and { 'crowded' }
if refusal then
  return refusal
end

local subject = ID .. struct.pack('>I4', s.life) .. ARGV[11]
s.uploaded = 1
call('HSET', UPLOADS, subject, RUNNING)
call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + ARGV[10]), discard_job(subject))
save(s, {})
changed()
return { 'ok', subject, math.max(ARGV[9] - s.artifact_bytes + size_of(old), size_of(old)), s.ttl }
