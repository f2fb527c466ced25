-- Copies a book for the ledger: its hash.

local b, image, now = open(), {}, tonumber(ARGV[3])
if not b.facets then
  return find_row() and { 'torn' } or { 'ok', advance(now), 0, '', image }
end
add_hash(image, BOOK)
return { 'ok', advance(now), 0, string.sub(b.facets, 2, 9), image }
