-- Reads entries between two lexical bounds.
-- KEYS: format, index
-- ARGV: the bound to start at, the other, 1 to go down, how many
-- Returns: ok, entries

if ARGV[3] == '1' then
  return { 'ok', call('ZRANGE', KEYS[2], ARGV[1], ARGV[2], 'BYLEX', 'REV', 'LIMIT', '0', ARGV[4]) }
end
return { 'ok', call('ZRANGE', KEYS[2], ARGV[1], ARGV[2], 'BYLEX', 'LIMIT', '0', ARGV[4]) }
