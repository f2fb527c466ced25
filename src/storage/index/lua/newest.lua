-- Counts the records under each facet, and finds the newest.
-- KEYS: format, index
-- ARGV: how many to find, facets
-- Returns: ok, and for each facet its count and its positions, newest first

local reply = { 'ok' }
for i = 2, #ARGV do
  local low, high = '[' .. ARGV[i], '[' .. ARGV[i] .. '\255'
  local found = call('ZRANGE', KEYS[2], high, low, 'BYLEX', 'REV', 'LIMIT', '0', ARGV[1])
  for at, entry in ipairs(found) do
    found[at] = string.sub(entry, 10)
  end
  put(reply, #found < tonumber(ARGV[1]) and #found or call('ZLEXCOUNT', KEYS[2], low, high), found)
end
return reply
