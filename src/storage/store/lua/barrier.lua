-- Writes, and leaves nothing. WAIT covers only what precedes its own connection's last write, and
-- a script that answers a repeat makes none.
-- KEYS: a key that holds nothing
-- Returns: ok

redis.call('SET', KEYS[1], '')
redis.call('UNLINK', KEYS[1])
return { 'ok' }
