-- Queues a job, moves it or takes it off the queue.
-- KEYS: format, queue
-- ARGV: the job, the token of its lease or empty, when it is due or empty to remove it
-- Returns: ok | stale

local due = tonumber(call('ZSCORE', KEYS[2], ARGV[1]) or '')
if ARGV[2] ~= '' and due ~= tonumber(ARGV[2]) then
  return { due == tonumber(ARGV[3]) and 'ok' or 'stale' }
end
if ARGV[3] == '' then
  call('ZREM', KEYS[2], ARGV[1])
else
  call('ZADD', KEYS[2], ARGV[3], ARGV[1])
end
return { 'ok' }
