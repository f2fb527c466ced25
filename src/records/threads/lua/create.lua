-- Makes a thread, unless another holds its claim. The viewer becomes its owner.
-- KEYS: the owner's fence
-- ARGV: stamp, the id of a holder known to be gone, for a copy when its source was made, state,
--   context, the token of the lease on its objects, the number of values that are names and values of
--   more fields, those, batch.
--   A copy's state counts the turns that stage.lua has put in place.
-- Returns: ok, description | held, id | exists | fenced | lost

local t = decode(ARGV[7])
local claim = string.sub(t.names, 1, 16)
local held = holder(INDEX, claim)
if held and held ~= ARGV[5] then
  return { 'held', held }
end
if ARGV[6] ~= '' and (call('EXISTS', HASH) == 1 or find_row()) then
  return { 'exists' }
end
if ARGV[6] ~= '' and fenced(KEYS[9], tonumber(ARGV[6])) then
  return { 'fenced' }
end
-- Another import of this id may have staged its own turns.
local staged = call('LINDEX', TURNS, '-1')
if call('LLEN', TURNS) ~= t.last - t.first + 1 or call('EXISTS', FILES) ~= t.files
  or staged and struct.unpack('>d', staged, #staged - 8) ~= t.last
  or ARGV[9] ~= ''
    and tonumber(call('ZSCORE', ARCHIVE_JOBS, job('X', t.incarnation)) or '') ~= tonumber(ARGV[9])
then
  return { 'lost' }
end

local fields = { 'context', ARGV[8], 'origin', '\0' .. ARGV[4] .. struct.pack('>d', NOW) }
local batch = 11 + tonumber(ARGV[10])
for at = 11, batch - 1, 2 do
  put(fields, ARGV[at], ARGV[at + 1])
end
if VIEWER ~= '' then
  put(fields, 'owner', '\0' .. VIEWER)
end
if t.last > 0 and ARGV[batch + 1] ~= '' then
  put(fields, 'preview', ARGV[batch + 1])
end
push(t, fields, batch)
t.saved = t.revision - 1
save(t, fields, t.activity > 0 and t.activity)
if held then
  call('ZREM', INDEX, 'c' .. claim .. held)
end
call('ZADD', INDEX, '0', 'c' .. claim .. ID)
if t.incarnation then
  call('ZREM', ARCHIVE_JOBS, job('X', t.incarnation))
else
  schedule('p', nil, t.ttl)
end
return { 'ok', describe(t) }
