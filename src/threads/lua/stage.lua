-- Copies a batch of turns into a fork that has no hash yet, and so cannot be seen.
-- KEYS: format, turns, files
-- ARGV: how long to keep it in milliseconds, the number of turns already there, the number in this
--   batch, the turns, and then pairs of a score and a path
-- Returns: ok | lost

if format_changed() then
  return { 'format' }
end
local before, count = tonumber(ARGV[2]), tonumber(ARGV[3])
local length = call('LLEN', KEYS[2])
if length ~= before then
  return { length == before + count and 'ok' or 'lost' }
end
call('RPUSH', KEYS[2], unpack(ARGV, 4, 3 + count))
for i = 4 + count, #ARGV, 2 do
  call('ZADD', KEYS[3], ARGV[i], ARGV[i + 1])
end
call('PEXPIRE', KEYS[2], ARGV[1])
call('PEXPIREAT', KEYS[3], int(call('PEXPIRETIME', KEYS[2])))
return { 'ok' }
