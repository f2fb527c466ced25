-- Removes an owner's model records.
-- KEYS: format, the records
-- Returns: ok

call('UNLINK', KEYS[2])
return { 'ok' }
