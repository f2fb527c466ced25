-- Gives a partition this release's format.
-- KEYS: format, and in the first partition the queue of reviews
-- ARGV: the marker
-- Returns: ok | format

if format_changed() then
  return { 'format' }
end
-- threads/review.rs brings the threads of version 1 up to date.
if KEYS[2] and (call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then
  call('ZADD', KEYS[2], '0', 'r' .. string.rep('\0', 16) .. 'default')
end
call('SET', KEYS[1], ARGV[1])
return { 'ok' }
