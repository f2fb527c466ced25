-- Removes some of a user's topics, and names the next.
-- KEYS: format, the set of their topics, and the hash and the state of each to remove
-- ARGV: the subjects of those
-- Returns: ok, subjects

for i, subject in ipairs(ARGV) do
  call('UNLINK', KEYS[1 + 2 * i])
  call('UNLINK', KEYS[2 + 2 * i])
  call('ZREM', KEYS[2], subject)
end
return { 'ok', call('ZRANGE', KEYS[2], '-inf', '+inf', 'BYSCORE', 'LIMIT', '0', '100') }
