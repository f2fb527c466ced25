-- Looks up a claim.
-- KEYS: format, index
-- ARGV: the claim
-- Returns: ok, id or false

return { 'ok', holder(KEYS[2], ARGV[1]) or false }
