-- Reads some jobs in the order in which they are due, and leases none.
-- KEYS: format, queue
-- ARGV: the millisecond to start from
-- Returns: ok, jobs, the millisecond to go on from or 0 at the end

local STEP = 256
local jobs = call('ZRANGE', KEYS[2], ARGV[1], '+inf', 'BYSCORE', 'LIMIT', '0', int(STEP))
if #jobs < STEP then
  return { 'ok', jobs, 0 }
end
-- The jobs of one millisecond come together.
local last = call('ZSCORE', KEYS[2], jobs[STEP])
return { 'ok', call('ZRANGE', KEYS[2], ARGV[1], last, 'BYSCORE', 'LIMIT', '0', '100000'), last + 1 }
