-- Removes a name, and queues the removal of its object.
-- ARGV: the name, the expected version
-- Returns: ok | replayed | absent | conflict, version | ended, status | reused | missing | damaged

local s, refusal = open_to_write()
local old = s and call('HGET', LIVE, 'a:' .. ARGV[6])
refusal = refusal or unusable(s) or not old and { 'absent' } or unexpected(ARGV[7], version_of(old))
if refusal then
  return refusal
end
retire(s, old)
s.floor = math.max(s.floor, version_of(old))
call('HDEL', LIVE, 'a:' .. ARGV[6])
call('ZREM', NAMES, ARGV[6])
commit(s, {}, 0, 0)
return { 'ok' }
