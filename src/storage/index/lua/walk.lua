-- Finds the ids of one partition's records in their own order, by their rows.
-- KEYS: format, index
-- ARGV: the two lexical bounds, how many rows to look at, the length of an id, facets
-- Returns: ok, the ids of the rows that hold every facet, the last id seen or false at the end

local rows, found = call('ZRANGE', KEYS[2], ARGV[1], ARGV[2], 'BYLEX', 'LIMIT', '0', ARGV[3]), {}
local id
for _, row in ipairs(rows) do
  id = string.sub(row, 2, 1 + ARGV[4])
  local wanted = true
  for i = 5, #ARGV do
    wanted = wanted and string.find(row, ARGV[i], 1, true)
  end
  found[#found + 1] = wanted and id or nil
end
return { 'ok', found, #rows == tonumber(ARGV[3]) and id }
