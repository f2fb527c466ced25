-- Adds an event once, and drops those that have waited long enough.
-- KEYS: wakes, and for a user the set of their topics
-- ARGV: the topic's subject, the write's stamp, the time in microseconds, the event, 1 if scripts have
--   to wake listeners
-- Returns: ok | replayed | reused

local MOST_EVENTS, LIFE = 1000, SHARED.EVENT_LIFE_MILLIS
local WRITE, FINGERPRINT, NOW = string.sub(ARGV[2], 1, 12), '\0' .. string.sub(ARGV[2], 13), tonumber(ARGV[3])

local known = call('HGET', HASH, 'w' .. WRITE)
if known then
  return { known == FINGERPRINT and 'replayed' or 'reused' }
end
local first, last, origin = open()
first, last = first or 1, (last or 0) + 1
while first < last do
  local oldest = call('HGET', HASH, int(first))
  if last - first < MOST_EVENTS and time_of(oldest) > NOW - LIFE * 1000 then
    break
  end
  call('HDEL', HASH, int(first), 'w' .. string.sub(oldest, 10, 21))
  first = first + 1
end
call('HSET', HASH, 'state', struct.pack(STATE, 0, first, last) .. (origin or WRITE),
  int(last), struct.pack('>Bd', 0, NOW) .. WRITE .. ARGV[4], 'w' .. WRITE, FINGERPRINT)
call('PEXPIRE', HASH, int(LIFE))
if KEYS[4] then
  local now_millis = math.floor(NOW / 1000)
  call('ZREMRANGEBYSCORE', KEYS[4], '-inf', int(now_millis - 60000))
  call('ZADD', KEYS[4], int(now_millis), ARGV[1])
  call('PEXPIRE', KEYS[4], int(LIFE))
end
wake(KEYS[3], ARGV[1], ARGV[5] == '1' and 5000)
return { 'ok' }
