-- Removes a thread, whole or damaged.
-- KEYS: the usual six, and the receipt
-- ARGV: stamp, job, 1 if a receipt should answer its repeats
-- Returns: ok | reused | missing

local RECEIPT, proof = KEYS[7], '\0' .. STAMP .. VIEWER
local readable, t, word = pcall(open, BUCKET)
if not readable then
  t, word = nil, without_state()
end
if not t and word ~= 'damaged' then
  return { word == 'missing' and call('GET', RECEIPT) == proof and 'ok' or word }
end
if t and recall(word or '') then
  return { 'reused' }
end

local life = math.min(call('PTTL', HASH), 900000)
if ARGV[6] == '1' then
  call('SET', RECEIPT, proof, 'PX', int(life > 0 and life or 60000))
end
call('UNLINK', HASH)
call('UNLINK', TURNS)
call('UNLINK', FILES)
forget(ARGV[5])
return { 'ok' }
