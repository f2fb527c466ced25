-- Notes that a Redis replica has just confirmed a WAIT. The note is not replicated, so a replica that
-- is promoted has none.
-- KEYS: the note
-- ARGV: for how many milliseconds it holds
-- Returns: ok

-- A replica that has copied this server's whole memory has the note after all, and now loses it.
redis.call('SET', KEYS[1], '\0')
redis.call('UNLINK', KEYS[1])
redis.set_repl(redis.REPL_AOF)
redis.call('SET', KEYS[1], '\0', 'PX', ARGV[1])
return { 'ok' }
