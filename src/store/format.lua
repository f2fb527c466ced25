-- Records the format when a store is first used.
-- ARGV: the marker to record; without it, the script only reads
-- Returns: ok, the marker that the store holds

local marker = call('GET', KEYS[1])
if not marker and ARGV[1] then
  marker = ARGV[1]
  call('SET', KEYS[1], marker)
end
return { 'ok', marker }
