-- Leases the jobs that are due. A leased job stays queued, due again when its lease ends, and that
-- time is the token: a worker whose job has since been leased or moved again holds a stale one.
-- KEYS: format, jobs
-- ARGV: the time and the lease's end in milliseconds, how many to take, the kinds that are wanted
-- Returns: ok or idle, jobs

local taken, wanted = {}, tonumber(ARGV[3])
-- Kinds of a later release are left to it, so look past a few of them.
for _, job in ipairs(call('ZRANGE', KEYS[2], '-inf', ARGV[1], 'BYSCORE', 'LIMIT', '0', '256')) do
  if #taken < wanted and string.find(ARGV[4], string.sub(job, 1, 1), 1, true) then
    call('ZADD', KEYS[2], ARGV[2], job)
    taken[#taken + 1] = job
  end
end
return { #taken > 0 and 'ok' or 'idle', taken }
