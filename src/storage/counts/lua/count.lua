-- Counts a tenant's records of one kind, by the entry that each has under its id.
-- KEYS: format, index
-- ARGV: the bounds of those entries
-- Returns: ok, count

return { 'ok', call('ZLEXCOUNT', KEYS[2], ARGV[1], ARGV[2]) }
