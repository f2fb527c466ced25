-- Gives memories that have no user their place in the order of their owner, which version 1 left out.
-- KEYS: format, index
-- ARGV: the row to go on after; without it, the script only looks
-- Returns: ok, the row to go on after or false if every memory has that place

local INDEX, UNOWNED_ROW_BYTES, STEP = KEYS[2], 43, 1000
if call('ZLEXCOUNT', INDEX, '[0', '(1') <= call('ZLEXCOUNT', INDEX, '[2', '(3') then
  return { 'ok', false }
end
if not ARGV[1] then
  return { 'ok', '0' }
end
local rows = call('ZRANGE', INDEX, '(' .. ARGV[1], '(1', 'BYLEX', 'LIMIT', '0', int(STEP))
for _, row in ipairs(rows) do
  if #row == UNOWNED_ROW_BYTES then
    local id, time, project = string.sub(row, 2, 9), string.sub(row, 10, 17), string.sub(row, 36)
    call('ZADD', INDEX, '0', '2' .. string.rep('\0', 8) .. project .. time .. id)
  end
end
return { 'ok', rows[STEP] or false }
