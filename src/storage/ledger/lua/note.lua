-- Has a record written into the ledger.
-- KEYS: format, queue
-- ARGV: the time in milliseconds, its job
-- Returns: ok

note_change(KEYS[2], ARGV[2], tonumber(ARGV[1]), true)
return { 'ok' }
