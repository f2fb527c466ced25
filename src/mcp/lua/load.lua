-- Reads a transport session's handshake.
-- KEYS: format, handshake
-- ARGV: its time to live, 1 to renew
-- Returns: ok, the handshake or false

if ARGV[2] == '1' then
  call('PEXPIRE', KEYS[2], ARGV[1])
end
return { 'ok', call('GET', KEYS[2]) }
