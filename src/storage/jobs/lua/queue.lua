-- Queues a job, unless it is queued or leased already.
-- KEYS: format, queue
-- ARGV: the job, when it is due or empty to only look
-- Returns: ok | present | missing

if call('ZSCORE', KEYS[2], ARGV[1]) then
  return { 'present' }
elseif ARGV[2] == '' then
  return { 'missing' }
end
call('ZADD', KEYS[2], ARGV[2], ARGV[1])
return { 'ok' }
