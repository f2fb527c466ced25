-- Reads a page of a session's log, oldest first.
-- ARGV: the seq to start after, the number of events, 1 to renew
-- Returns: ok, the seq of the first, the seq of the newest there is, events | missing | damaged

local s, refusal = open('owner')
if not s then
  return refusal
end
local last, length = s.calls + s.delegations, logged(s)
if not length then
  return { 'damaged' }
end
renew(s)
local from = math.max(last - length, math.min(tonumber(ARGV[6]), last))
local start = from - (last - length)
return { 'ok', from + 1, last, call('LRANGE', EVENTS, int(start), int(start + ARGV[7] - 1)) }
