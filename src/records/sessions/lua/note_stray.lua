-- Notes that an owner has a session in another partition.
-- KEYS: format, the owner's strays
-- ARGV: the partition's number as a byte, and for how many milliseconds at least

call('ZADD', KEYS[2], '0', ARGV[1])
call('PEXPIRE', KEYS[2], int(math.max(call('PTTL', KEYS[2]), tonumber(ARGV[2]))))
return { 'ok' }
