-- Points a name at an object that has been written.
-- ARGV: the name, the expected version, the most artifacts, the most bytes, the subject, the size,
--   the rest of the pointer
-- Returns: ok or replayed, version, the name's pointer now
--   | conflict, version | crowded | full | lost | ended, status | reused | missing | damaged

local field, subject, size = 'a:' .. ARGV[6], ARGV[10], tonumber(ARGV[11])
local s, refusal, repeated = open_to_write()
local old = call('HGET', LIVE, field)
if repeated then
  return { 'replayed', refusal[2], old }
end
refusal = refusal or unusable(s)
  or not running(s, subject) and { 'lost' }
  or unexpected(ARGV[7], version_of(old))
  or not old and s.artifacts >= tonumber(ARGV[8]) and { 'crowded' }
  or size > size_of(old) and s.artifact_bytes - size_of(old) + size > tonumber(ARGV[9]) and { 'full' }
if refusal then
  return refusal
end

if old then
  retire(s, old)
end
local version = next_version(s, version_of(old))
local pointer = pointer_to(subject, version, size, ARGV[12])
s.artifacts, s.artifact_bytes = s.artifacts + 1, s.artifact_bytes + size
call('HSET', LIVE, field, pointer)
call('ZADD', NAMES, '0', ARGV[6])
call('HDEL', UPLOADS, subject)
call('ZREM', OBJECT_JOBS, discard_job(subject))
commit(s, {}, version, 0)
return { 'ok', version, pointer }
