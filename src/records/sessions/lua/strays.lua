-- Reads the other partitions in which an owner has sessions.
-- KEYS: format, the owner's strays
-- Returns: ok, their numbers as one byte each

return { 'ok', table.concat(call('ZRANGE', KEYS[2], '0', '-1')) }
