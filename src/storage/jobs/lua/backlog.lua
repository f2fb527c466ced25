-- Measures the jobs that are due and not leased.
-- KEYS: format, jobs
-- ARGV: the time in milliseconds
-- Returns: ok, how many, how long the oldest has been due in milliseconds

local oldest = call('ZRANGE', KEYS[2], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', '0', '1')[1]
if not oldest then
  return { 'ok', 0, 0 }
end
local waited = tonumber(ARGV[1]) - tonumber(call('ZSCORE', KEYS[2], oldest))
return { 'ok', call('ZCOUNT', KEYS[2], '-inf', ARGV[1]), waited }
