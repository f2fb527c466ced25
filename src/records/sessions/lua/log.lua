-- Adds an event to a session's log, also after its end.
-- ARGV: the counter that it adds to, the cap, the event
-- Returns: ok or replayed, its seq | reused | missing | damaged

local s, refusal = open_to_write()
if not s then
  return refusal
end
local cap, seq = tonumber(ARGV[7]), s.calls + s.delegations + 1
if not logged(s) then
  return { 'damaged' }
end
s[ARGV[6]] = s[ARGV[6]] + 1
call('RPUSH', EVENTS, ARGV[8])
call('LTRIM', EVENTS, int(-cap), '-1')
commit(s, {}, seq, 0)
return { 'ok', seq }
