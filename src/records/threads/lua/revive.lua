-- Puts a cold thread back, with its newest turns.
-- ARGV: the stub that this was made from, the state, the number of values that are names and values
--   of fields, the number of turns; then those, and pairs of a score and a path
-- Returns: ok | stale (it has been revived or removed since)

if not call('ZSCORE', INDEX, ARGV[4]) then
  return { 'stale' }
end
local t, turns_at = decode(ARGV[5]), 8 + tonumber(ARGV[6])
local paths_at = turns_at + tonumber(ARGV[7])
call('UNLINK', TURNS)
call('UNLINK', FILES)
if paths_at > turns_at then
  call('RPUSH', TURNS, unpack(ARGV, turns_at, paths_at - 1))
end
for i = paths_at, #ARGV, 2 do
  call('ZADD', FILES, ARGV[i], ARGV[i + 1])
end
call('ZREM', INDEX, ARGV[4])
-- It is not known whether a cold thread has followers.
t.unlisted, t.followed = true, true
save(t, { 'marks', '\0', unpack(ARGV, 8, turns_at - 1) })
-- The archive must soon learn of the new deadline, but whoever revived it is about to use it.
schedule('A', t.incarnation, math.max(math.min(t.ttl, LAG), 1000))
return { 'ok' }
