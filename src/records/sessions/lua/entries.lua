-- Reads entries of a live session, as they are stored.
-- ARGV: their fields, or none for the names of all fields
-- Returns: ok, names and values, or only names | ended, status | missing | damaged

local s, refusal = open_live()
if refusal then
  return refusal
end
if #ARGV == 5 then
  return { 'ok', call('HKEYS', LIVE) }
end
local found = {}
for i, value in ipairs(call('HMGET', LIVE, unpack(ARGV, 6))) do
  if value then
    put(found, ARGV[5 + i], value)
  end
end
return { 'ok', found }
