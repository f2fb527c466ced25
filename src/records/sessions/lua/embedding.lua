-- Reads or replaces the embedding of a session's summary.
-- ARGV: the new one, if any
-- Returns: ok, the one before or false | missing | damaged

local s, found = open('embedding')
if not s then
  return found
end
if ARGV[6] then
  call('HSET', RECORD, 'embedding', ARGV[6])
end
return { 'ok', found }
