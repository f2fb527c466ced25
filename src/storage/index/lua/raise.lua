-- Sets a user's fence.
-- KEYS: format, fence
-- ARGV: its time, how long it stays, the time that it must hold now or empty; all in milliseconds
-- Returns: ok

if ARGV[3] == '' or call('GET', KEYS[2]) == '\0' .. ARGV[3] then
  call('SET', KEYS[2], '\0' .. ARGV[1], 'PX', ARGV[2])
end
return { 'ok' }
