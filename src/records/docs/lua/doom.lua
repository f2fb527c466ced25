-- Checks that a job still holds the lease on removing an object.
-- ARGV: the object, the token of the lease
-- Returns: ok | stale

if tonumber(call('ZSCORE', OBJECT_JOBS, job(ARGV[6])) or '') ~= tonumber(ARGV[7]) then
  return { 'stale' }
end
return { 'ok' }
