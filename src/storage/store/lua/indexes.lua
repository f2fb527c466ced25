-- Takes one step through the keys of the partition's server, for tenants' indexes.
-- ARGV: the cursor
-- Returns: ok, the next cursor, keys

return { 'ok', unpack(call('SCAN', ARGV[1], 'MATCH', '*:index', 'COUNT', '1000')) }
