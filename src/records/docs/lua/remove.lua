-- Removes one entry, or those whose fields start alike. A book goes with its last.
-- ARGV: the field or that start, 1 if it is a start; for an erasure then the entry among the owner's
-- Returns: ok or replayed, the number of pages removed | stale (the erasure has ended) | reused | taken

local b, refusal = open()
if not b then
  return refusal
elseif ARGV[8] and not erasing(KEYS[5]) then
  return { 'stale' }
end
local remembered = recent(b, call('HGET', BOOK, BUCKET))
local word, pages = recall(remembered)
if word then
  return { word, pages }
end

pages = 0
call('ZREM', INDEX, ARGV[8] or '')
for _, field in ipairs(ARGV[7] == '1' and call('HKEYS', BOOK) or { ARGV[6] }) do
  local is_entry = field == 'code' or string.sub(field, 2, 2) == ':'
  local entry = is_entry and string.sub(field, 1, #ARGV[6]) == ARGV[6] and call('HGET', BOOK, field)
  if entry and b.facets then
    retire(b, field, entry)
    call('HDEL', BOOK, field)
    b.entries, pages = b.entries - 1, pages + (string.sub(field, 1, 1) == 'p' and 1 or 0)
  end
end
if b.entries > 0 then
  local fields = {}
  remember(b, fields, remembered, pages, 0, 0)
  save(b, fields)
elseif b.facets then
  call('UNLINK', BOOK)
  call('ZREM', INDEX, listings(b))
  changed(true)
end
return { 'ok', pages }
