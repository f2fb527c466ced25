-- Sets a user's fence.
-- KEYS: format, fence
-- ARGV: its time, how long it stays, both in milliseconds
-- Returns: ok

if format_changed() then
  return { 'format' }
end
call('SET', KEYS[2], '\0' .. ARGV[1], 'PX', ARGV[2])
return { 'ok' }
