-- Reads one value of a live session's state.
-- ARGV: the key, 1 to renew
-- Returns: ok, the entry or false | ended, status | missing | damaged

local s, refusal = open_live()
if refusal then
  return refusal
end
renew(s)
return { 'ok', call('HGET', LIVE, 'v:' .. ARGV[6]) }
