-- Reads the pointer of one name.
-- ARGV: the name, 1 to renew
-- Returns: ok, the pointer or false | ended, status | missing | damaged

local s, refusal = open_live()
if refusal then
  return refusal
end
renew(s)
return { 'ok', call('HGET', LIVE, 'a:' .. ARGV[6]) }
