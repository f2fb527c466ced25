-- Describes a session for an export, with its oldest events, which the cap may be about to take.
-- ARGV: the number of events
-- Returns: ok, description, the length of the log, events | missing | damaged

local s, refusal = open('owner')
if not s then
  return refusal
end
if not logged(s) then
  return { 'damaged' }
end
return { 'ok', describe(s), logged(s), call('LRANGE', EVENTS, '0', int(ARGV[6] - 1)) }
