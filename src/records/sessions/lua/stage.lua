-- Adds to a session that is being imported. It has no record yet, and so cannot be seen.
-- ARGV: the import's mark, 1 at its start, how long to keep it in milliseconds, the number of events
--   already there, the number here, those events, and then pairs of a field and its entry
-- Returns: ok | exists | lost

if call('EXISTS', RECORD) == 1 then
  return { 'exists' }
end
if ARGV[7] == '1' then
  forget()
  call('UNLINK', LIVE)
  call('UNLINK', NAMES)
  call('HSET', LIVE, 'live', ARGV[6])
elseif call('HGET', LIVE, 'live') ~= ARGV[6] then
  return { 'lost' }
end
local count = tonumber(ARGV[10])
if count > 0 and call('LLEN', EVENTS) == tonumber(ARGV[9]) then
  call('RPUSH', EVENTS, unpack(ARGV, 11, 10 + count))
end
for i = 11 + count, #ARGV, 2 do
  call('HSET', LIVE, ARGV[i], ARGV[i + 1])
  if string.sub(ARGV[i], 1, 2) == 'a:' then
    call('ZADD', NAMES, '0', string.sub(ARGV[i], 3))
  end
end
for _, key in ipairs({ LIVE, NAMES, EVENTS }) do
  call('PEXPIRE', key, ARGV[8])
end
return { 'ok' }
