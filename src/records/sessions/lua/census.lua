-- Counts an owner's live sessions in one partition, after it has evicted one if it is told to.
-- ARGV: the owner's hash, an entry by last use or empty
-- Returns: ok, the count, the entry of the least recently used or nil

local OWNER = ARGV[6]
if ARGV[7] ~= '' and call('ZSCORE', INDEX, ARGV[7]) then
  evict_one(ARGV[7], NOW_MILLIS)
end
local live = call('ZLEXCOUNT', INDEX, '[X' .. OWNER .. double(NOW_MILLIS), '[X' .. OWNER .. '\255')
for _, entry in ipairs(call('ZRANGE', INDEX, '[L' .. OWNER, '[L' .. OWNER .. '\255', 'BYLEX', 'LIMIT', '0', '256')) do
  if struct.unpack('>d', entry, 18) >= NOW_MILLIS then
    return { 'ok', live, entry }
  end
end
return { 'ok', live, false }
