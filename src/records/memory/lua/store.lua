-- Stores a memory under a fresh id, or merges into the one that holds its claim.
-- KEYS: the write's receipt
-- ARGV: a stamp if the caller may repeat it, the claim, 1 if the id is fresh and may be used, shared
--   (0, 1 or empty), tags, the most tags, the time to live or empty, the body
-- Returns: ok or replayed, id, 1 if merged | ok, false (the holder had expired; ask again)
--   | held, id | gone (ask again with a fresh id) | reused | crowded

local RECEIPT, STAMP, CLAIM, FRESH = KEYS[7], ARGV[5], ARGV[6], ARGV[7] == '1'
local life = tonumber(ARGV[11])

local receipt = call('GET', RECEIPT)
if receipt then
  if string.sub(receipt, 2, 21) ~= STAMP then
    return { 'reused' }
  end
  return { 'replayed', string.sub(receipt, 22, 29), string.byte(receipt, 30) }
end

-- Returns the tags of both lists, each once, and how many they are.
local function merged(packed)
  local seen, list, at = {}, {}, 1
  while at < #packed do
    local tag = string.sub(packed, at, at + 3 + struct.unpack('>I4', packed, at))
    list[#list + 1] = not seen[tag] and tag or nil
    seen[tag], at = true, at + #tag
  end
  return table.concat(list), #list
end

local held = holder(INDEX, CLAIM)
if held and held ~= ID then
  return { 'held', held }
elseif not held and (not FRESH or find_row()) then
  return { 'gone' }
end
local readable, m = pcall(read)
if held and not (readable and m) then
  forget()
  changed()
  return { 'ok', false }
elseif held then
  local left = call('PTTL', RECORD)
  life = life and left >= 0 and math.max(life, left) or nil
else
  local time = math.max(NOW, (newest() or 0) + 1)
  m = { time = time, shared = 0, owner = VIEWER, tags = '', embedding = '', body = ARGV[12] }
end
local tags, count = merged(m.tags .. ARGV[9])
if count > tonumber(ARGV[10]) then
  return { 'crowded' }
end
m.tags, m.shared, m.ends = tags, tonumber(ARGV[8]) or m.shared, life and NOW_MILLIS + life or 0
save(m, CLAIM, life)
changed()

-- A fresh id that holds the claim was stored by an earlier attempt of this very call.
local again = FRESH and 0 or 1
if STAMP ~= '' then
  local proof = '\0' .. STAMP .. ID .. string.char(again)
  call('SET', RECEIPT, proof, 'PX', int(math.max(math.min(life or REMEMBER_MILLIS, REMEMBER_MILLIS), 1)))
end
return { 'ok', ID, again }
