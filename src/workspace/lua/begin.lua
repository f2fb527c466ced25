-- Records the intent to write an object, after the checks that need not wait for its bytes.
-- ARGV: the name, the expected version, the most artifacts, the most bytes, the lease in
--   milliseconds, the random part of the subject
-- Returns: ok, subject, the bytes that there is room for
--   | conflict, version | crowded | ended, status | missing | damaged

local s, bucket = open(BUCKET)
local refusal = s and unusable(s) or not s and bucket
if refusal then
  return refusal
end
local old, room = call('HGET', LIVE, 'a:' .. ARGV[6]), tonumber(ARGV[9])
-- Only the commit knows the checksum, and so whether a known key is a true repeat.
if not recall(recent(s, bucket)) then
  refusal = unexpected(ARGV[7], version_of(old))
    or not old and s.artifacts >= tonumber(ARGV[8]) and { 'crowded' }
  if refusal then
    return refusal
  end
  room = math.max(room - s.artifact_bytes + size_of(old), 0)
end

local subject = ID .. struct.pack('>I4', s.life) .. ARGV[11]
s.uploaded = 1
call('HSET', UPLOADS, subject, RUNNING)
call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + ARGV[10]), discard_job(subject))
save(s, {})
return { 'ok', subject, room }
