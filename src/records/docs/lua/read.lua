-- Reads entries, and says whether the write with this stamp has been applied.
-- ARGV: their fields, or none for the names of all fields
-- Returns: ok or replayed, the owner and project or false, the entries or the names | reused | taken

local b, refusal = open()
if not b then
  return refusal
end
local word = recall(recent(b, call('HGET', BOOK, BUCKET))) or 'ok'
return { word, b.about or false, #ARGV == 5 and call('HKEYS', BOOK) or call('HMGET', BOOK, unpack(ARGV, 6)) }
