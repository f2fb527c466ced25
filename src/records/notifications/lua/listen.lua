-- Reads some events after a listener's position, which is an origin and a number.
-- ARGV: the two. A new listener gives an empty number, and then the microsecond from which it wants
--   events, or empty for none that is there
-- Returns: ok, the new position's two parts, events, 1 if more follow | gap

local first, last, _, origin = open()
local after, since = tonumber(ARGV[2]), tonumber(ARGV[3])
if not first then
  return { 'ok', ARGV[1], after or 0, {}, 0 }
elseif not after then
  after = last
  while since and after >= first and time_of(call('HGET', HASH, int(after))) >= since do
    after = after - 1
  end
elseif origin ~= ARGV[1] then
  after = 0
end
if after > last or after < first - 1 then
  return { 'gap' }
end
local events, room = {}, 262144
while after < last and room > 0 do
  after = after + 1
  events[#events + 1] = string.sub(call('HGET', HASH, int(after)), 22)
  room = room - #events[#events]
end
return { 'ok', origin, after, events, after < last and 1 or 0 }
