-- Keeps a running upload, and its session, from expiring.
-- ARGV: the subject, the lease in milliseconds, what a cloud needs to abort it or empty
-- Returns: ok | lost | ended, status | missing | damaged

local s, refusal = open_live()
refusal = refusal or not running(s, ARGV[6]) and { 'lost' }
if refusal then
  return refusal
end
if ARGV[8] ~= '' then
  call('HSET', UPLOADS, ARGV[6], RUNNING .. ARGV[8])
end
call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + ARGV[7]), discard_job(ARGV[6]))
save(s, {})
return { 'ok' }
