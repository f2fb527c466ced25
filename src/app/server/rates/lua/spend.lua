-- Adds to a tenant's debt: the time that its requests would have taken at the rate allowed. The debt
-- is the key's time to live, so it runs down by itself and no replica's clock matters.
-- KEYS: format, debt
-- ARGV: milliseconds, a token that tells a resent report
-- Returns: ok, the debt

local debt = math.max(call('PTTL', KEYS[2]), 0)
if ARGV[1] ~= '0' and call('GET', KEYS[2]) ~= '\0' .. ARGV[2] then
  debt = debt + tonumber(ARGV[1])
  call('SET', KEYS[2], '\0' .. ARGV[2], 'PX', int(debt))
end
return { 'ok', debt }
