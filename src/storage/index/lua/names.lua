-- Finds the different names under one kind of facet, and the newest record of each.
-- KEYS: format, index
-- ARGV: what the entries start with before the name's hash, the hash to go on after or empty, a
--   user's facet that the record must have too or empty, how many look-ups to make, and the only hashes
--   to look up or empty
-- Returns: ok, hashes each with a position, the last hash seen or false at the end

local INDEX, START, USER = KEYS[2], ARGV[1], ARGV[3]
local steps, found, hash = 0, {}, ARGV[2]

local function newest(facet, position)
  steps = steps + 1
  local entry = call('ZRANGE', INDEX, '[' .. facet .. position, '[' .. facet, 'BYLEX', 'REV', 'LIMIT',
    '0', '1')[1]
  return entry and string.sub(entry, #facet + 1)
end

local function look_up(name)
  local position, last = newest(START .. name, '\255'), steps + 2000
  -- The two facets take turns to skip ahead.
  while position and USER ~= '' do
    local own = newest(USER, position)
    if own == position then
      break
    end
    position = own and steps < last and newest(START .. name, own)
  end
  found[#found + 1] = position and name .. position or nil
end

if USER ~= '' and not newest(USER, '\255') then
  return { 'ok', found, false }
end
for at = 1, #ARGV[5], 8 do
  look_up(string.sub(ARGV[5], at, at + 7))
end
while ARGV[5] == '' and steps < tonumber(ARGV[4]) do
  local from = '(' .. START .. hash .. (hash ~= '' and '\255' or '')
  local entry = call('ZRANGE', INDEX, from, '[' .. START .. string.rep('\255', 9), 'BYLEX', 'LIMIT',
    '0', '1')[1]
  if not entry then
    return { 'ok', found, false }
  end
  hash = string.sub(entry, #START + 1, #START + 8)
  look_up(hash)
end
return { 'ok', found, hash }
