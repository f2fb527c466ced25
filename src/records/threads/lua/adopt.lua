-- Answers a create whose claim this thread holds.
-- ARGV: stamp, 1 if the claim is a key, 1 to renew
-- Returns: replayed, description (the same write made it) | ok, description (it has the key)
--   | reused | missing (the claim is free again) | damaged | cold

local t, origin = open_whole('origin')
if not t then
  return { origin }
end
local recent = struct.unpack('>d', origin, 22) > NOW - REMEMBER_MICROSECONDS
if recent and string.sub(origin, 2, 13) == string.sub(ARGV[4], 1, 12) then
  return string.sub(origin, 2, 21) == ARGV[4] and { 'replayed', describe(t) } or { 'reused' }
end
if ARGV[5] ~= '1' then
  return { 'missing' }
end
if ARGV[6] == '1' then
  save(t, {})
end
return { 'ok', describe(t) }
