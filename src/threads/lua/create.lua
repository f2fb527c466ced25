-- Makes a thread, unless another holds its claim. The viewer becomes its owner.
-- ARGV: stamp, the id of a holder known to be gone, job, state, context, summary, lead, question,
--   batch. A fork's state counts the turns that stage.lua has put in place.
-- Returns: ok, description | held, id | lost

if format_changed() then
  return { 'format' }
end
local t = decode(ARGV[7])
local claim = string.sub(t.names, 1, 16)
local held = holder(INDEX, claim)
if held and held ~= ARGV[5] then
  return { 'held', held }
end
if call('LLEN', TURNS) ~= t.last - t.first + 1 or call('EXISTS', FILES) ~= t.files then
  return { 'lost' }
end

local fields = { 'context', ARGV[8], 'origin', '\0' .. ARGV[4] .. struct.pack('>d', NOW) }
for i, name in ipairs({ 'summary', 'lead', 'question' }) do
  if ARGV[8 + i] ~= '' then
    put(fields, name, ARGV[8 + i])
  end
end
if VIEWER ~= '' then
  put(fields, 'owner', '\0' .. VIEWER)
end
if t.last > 0 and ARGV[12] ~= '' then
  put(fields, 'preview', ARGV[12])
end
push(t, fields, 12)
save(t, fields)
if held then
  call('ZREM', INDEX, 'c' .. claim .. held)
end
call('ZADD', INDEX, '0', 'c' .. claim .. ID)
call('ZADD', JOBS, int(math.floor(NOW / 1000) + t.ttl), ARGV[6])
return { 'ok', describe(t) }
