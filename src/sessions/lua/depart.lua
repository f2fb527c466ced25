-- Describes a session for an export, with its oldest events, which the cap may be about to take.
-- ARGV: the cap, the number of events
-- Returns: ok, description, events | missing | damaged

local s, refusal = open('owner')
if not s then
  return refusal
end
if call('LLEN', EVENTS) ~= math.min(s.calls + s.delegations, tonumber(ARGV[6])) then
  return { 'damaged' }
end
return { 'ok', describe(s), call('LRANGE', EVENTS, '0', int(ARGV[7] - 1)) }
