-- Looks up a claim.
-- KEYS: format, index
-- ARGV: the claim
-- Returns: held, id | free

local id = holder(KEYS[2], ARGV[1])
return id and { 'held', id } or { 'free' }
