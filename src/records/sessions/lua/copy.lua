-- Copies a session for the ledger: its record, its live part, and its newest events.

local LOG_BYTES, STEP = 1048576, 16
local s, image = open('owner'), {}
if not s then
  return entry_by_id('I') and { 'torn' } or { 'ok', advance(NOW), 0, '', image }
elseif not logged(s) or s.status == ACTIVE and unusable(s) then
  return { 'torn' }
end
if s.status ~= decode(s.stored).status then
  save(s, {})
end
add_hash(image, RECORD, 'embedding')
add_hash(image, LIVE)
local bytes, left = 0, logged(s)
while left > 0 and bytes < LOG_BYTES do
  local events = call('LRANGE', EVENTS, int(math.max(left - STEP, 0)), int(left - 1))
  for i = #events, 1, -1 do
    image[#image + 1], bytes = events[i], bytes + #events[i]
  end
  left = left - STEP
end
-- Reads may renew it until its job next comes, and the ledger hears of that only then.
local ends = (s.status == ACTIVE and s.deadline + s.ttl or s.ended) + s.history
return { 'ok', advance(NOW), ends, s.owner, image }
