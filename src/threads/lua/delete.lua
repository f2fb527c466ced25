-- Removes a thread, whole or damaged.
-- KEYS: the usual six, and the receipt
-- ARGV: job, the write's id if a receipt should answer its repeats
-- Returns: ok | missing

local RECEIPT, proof = KEYS[7], '\0' .. ARGV[5] .. VIEWER
local readable, t, word = pcall(open, 'owner')
if not readable then
  t, word = nil, without_state()
end
if not t and word ~= 'damaged' then
  return { word == 'missing' and call('GET', RECEIPT) == proof and 'ok' or word }
end

local life = math.min(call('PTTL', HASH), 900000)
if ARGV[5] ~= '' then
  call('SET', RECEIPT, proof, 'PX', int(life > 0 and life or 60000))
end
call('UNLINK', HASH)
call('UNLINK', TURNS)
call('UNLINK', FILES)
forget()
return { 'ok' }
