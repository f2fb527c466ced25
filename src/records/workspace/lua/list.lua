-- Reads the pointers of a range of names.
-- ARGV: the range's two lexical bounds, the number of names, 1 to renew
-- Returns: ok, names, pointers | ended, status | missing | damaged

local s, refusal = open_live()
if refusal then
  return refusal
end
renew(s)
local names = call('ZRANGE', NAMES, ARGV[6], ARGV[7], 'BYLEX', 'LIMIT', '0', ARGV[8])
local pointers = {}
for i, name in ipairs(names) do
  pointers[i] = call('HGET', LIVE, 'a:' .. name)
end
return { 'ok', names, pointers }
