-- Describes a session, live or not.
-- ARGV: 1 to renew
-- Returns: ok, description | missing | damaged

local s, refusal = open('owner')
if not s then
  return refusal
end
renew(s)
return { 'ok', describe(s) }
