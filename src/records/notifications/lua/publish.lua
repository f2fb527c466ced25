-- Adds an event once, and drops those that have waited long enough.
-- KEYS: wakes, and for a user the set of their topics
-- ARGV: the topic's subject, the write's stamp, the time in microseconds, the event, 1 if scripts have
--   to wake listeners
-- Returns: ok | replayed | reused | crowded

local LIFE, MOST_EVENTS, MOST_BYTES = 5000, 10000, 16777216
local WRITE, FINGERPRINT, NOW = string.sub(ARGV[2], 1, 12), '\0' .. string.sub(ARGV[2], 13), tonumber(ARGV[3])

local known = call('HGET', HASH, 'w' .. WRITE)
if known then
  return { known == FINGERPRINT and 'replayed' or 'reused' }
end
local event, old = struct.pack('>Bd', 0, NOW) .. WRITE .. ARGV[4], {}
local first, last, size, origin = open()
first, last, size = first or 1, (last or 0) + 1, (size or 0) + #event
while first < last do
  local oldest = call('HGET', HASH, int(first))
  if time_of(oldest) > NOW - LIFE * 1000 then
    break
  end
  put(old, int(first), 'w' .. string.sub(oldest, 10, 21))
  first, size = first + 1, size - #oldest
end
if last - first >= MOST_EVENTS or size > MOST_BYTES then
  return { 'crowded' }
end

for at = 1, #old, 1000 do
  call('HDEL', HASH, unpack(old, at, math.min(at + 999, #old)))
end
call('HSET', HASH, int(last), event, 'w' .. WRITE, FINGERPRINT)
call('PEXPIRE', HASH, int(LIFE))
local state = struct.pack(STATE, 0, first, last, size) .. (origin or string.sub(event, 2, 21))
call('SET', STATE_KEY, state, 'PX', 'SHARED.TOPIC_LIFE_MILLIS')
if KEYS[5] then
  local now_millis = math.floor(NOW / 1000)
  call('ZREMRANGEBYSCORE', KEYS[5], '-inf', int(now_millis - 2 * SHARED.TOPIC_LIFE_MILLIS))
  call('ZADD', KEYS[5], int(now_millis), ARGV[1])
  call('PEXPIRE', KEYS[5], 'SHARED.TOPIC_LIFE_MILLIS')
end
wake(KEYS[4], ARGV[1], ARGV[5] == '1' and 5000)
return { 'ok' }
