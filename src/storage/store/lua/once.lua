-- Reads a marker, and records it if the store has none yet.
-- KEYS: format, and the marker unless it is that one
-- ARGV: the marker to record; without it, the script only reads
-- Returns: ok, the marker that the store holds

local marker = call('GET', KEYS[#KEYS])
if not marker and ARGV[1] then
  marker = ARGV[1]
  call('SET', KEYS[#KEYS], marker)
end
return { 'ok', marker }
