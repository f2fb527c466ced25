-- Queues hints, whose kinds hints.rs has. If no replica takes them, their queue goes after a day.
-- KEYS: format, queue
-- ARGV: the time in milliseconds, jobs
-- Returns: ok

for i = 2, #ARGV do
  local kind, subject = string.sub(ARGV[i], 1, 1), string.sub(ARGV[i], 2)
  -- A job that is under way is moved only if its record may have new text.
  local covered = (kind == 'm' or kind == 'w') and call('ZSCORE', KEYS[2], ARGV[i])
    or kind == 'w' and call('ZSCORE', KEYS[2], 't' .. subject)
  if not covered then
    call('ZADD', KEYS[2], ARGV[1], ARGV[i])
  end
end
call('PEXPIRE', KEYS[2], '86400000')
return { 'ok' }
