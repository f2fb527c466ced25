-- Stores an imported memory under its own id and time. The viewer becomes its owner.
-- KEYS: the owner's fence
-- ARGV: 1 if there is room, the claim, its time, its end or 0, shared, tags, the body
-- Returns: ok | exists | held | fenced | full

if call('EXISTS', RECORD) == 1 then
  return { 'exists' }
elseif (holder(INDEX, ARGV[6]) or ID) ~= ID then
  return { 'held' }
elseif erasing(KEYS[7]) then
  return { 'fenced' }
elseif ARGV[5] ~= '1' then
  return { 'full' }
end
local m = {
  time = tonumber(ARGV[7]), ends = tonumber(ARGV[8]), shared = tonumber(ARGV[9]), owner = VIEWER,
  tags = ARGV[10], embedding = '', body = ARGV[11],
}
save(m, ARGV[6], m.ends > 0 and math.max(m.ends - NOW_MILLIS, 1) or nil)
changed()
return { 'ok' }
