-- Copies a batch of turns into a thread that has no hash yet, and so cannot be seen.
-- ARGV: how long to keep it in milliseconds, the number of turns already there, the seq of the last
--   of those, the number in this batch, the turns, and then pairs of a score and a path
-- Returns: ok | exists | lost

local row = find_row()
if call('EXISTS', HASH) == 1 or row and standing(row) ~= 'missing' then
  return { 'exists' }
end
local before, seq, count = tonumber(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7])
if before == 0 then
  forget('X')
else
  local last = call('LINDEX', TURNS, '-1')
  local ahead = call('LLEN', TURNS) - before
  if not last or struct.unpack('>d', last, #last - 8) ~= seq + ahead then
    return { 'lost' }
  elseif ahead ~= 0 then
    return { ahead == count and 'ok' or 'lost' }
  end
end
if count > 0 then
  call('RPUSH', TURNS, unpack(ARGV, 8, 7 + count))
end
for i = 8 + count, #ARGV, 2 do
  call('ZADD', FILES, ARGV[i], ARGV[i + 1])
end
call('PEXPIRE', TURNS, ARGV[4])
call('PEXPIREAT', FILES, int(call('PEXPIRETIME', TURNS)))
return { 'ok' }
