-- Writes or removes a transport session's handshake.
-- KEYS: format, handshake
-- ARGV: its time to live; the handshake, unless it is to go
-- Returns: ok

if ARGV[2] then
  call('SET', KEYS[2], ARGV[2], 'PX', ARGV[1])
else
  call('UNLINK', KEYS[2])
end
return { 'ok' }
