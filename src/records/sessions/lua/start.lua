-- Starts a session under a fresh id, or continues the one that holds the claim.
-- ARGV: 1 for a fresh id, a holder known to be gone, 1 if the claim is a key, the owner's cap, the
--   time to live if the caller named one; the counters and the context for a fresh id, and the
--   owner's cap on repository sessions if this is one
-- Returns: ok or replayed, 1 if created, 1 if reopened, description
--   | held, id | taken (draw another id) | missing (the claim is free again) | reused | damaged

local CAP = tonumber(ARGV[9])

-- Evicts all but the most recently used of the owner's repository sessions.
local function evict_repositories(s, room)
  local all = '[W' .. s.owner
  for _, entry in ipairs(call('ZRANGE', INDEX, all .. '\255', all, 'BYLEX', 'REV', 'LIMIT', '0', '2000')) do
    if room == 1 then
      evict_one(entry, s.deadline - s.ttl)
    elseif string.sub(entry, 26) ~= ID and struct.unpack('>d', entry, 18) >= s.deadline - s.ttl then
      room = room - 1
    end
  end
end

-- Evicts the owner's least recently used sessions down to the cap.
local function evict(s)
  local now = s.deadline - s.ttl
  local live = call('ZLEXCOUNT', INDEX, '[X' .. s.owner .. double(now), '[X' .. s.owner .. '\255')
  local over, from = math.min(live - CAP, 256), '[L' .. s.owner
  for _ = 1, over > 0 and 64 or 0 do
    local page = call('ZRANGE', INDEX, from, '[L' .. s.owner .. '\255', 'BYLEX', 'LIMIT', '0',
      int(over + 255))
    for _, entry in ipairs(page) do
      if over > 0 and evict_one(entry, s.deadline - s.ttl) then
        over = over - 1
      end
    end
    if over == 0 or #page == 0 then
      return
    end
    from = '(' .. page[#page]
  end
end

local function begin_life(s, fields, created)
  s.status, s.ended, s.life = ACTIVE, 0, s.life + 1
  call('HSET', LIVE, 'live', '\0')
  commit(s, fields, created, 1 - created)
  call('ZADD', JOBS, int(NOW_MILLIS + s.ttl), job(ID))
  if tonumber(ARGV[13]) then
    evict_repositories(s, tonumber(ARGV[13]))
  end
  evict(s)
  return { 'ok', created, 1 - created, describe(s) }
end

if ARGV[6] == '1' then
  local s = decode(ARGV[11])
  local claim = string.sub(s.names, 1, 16)
  local held = holder(INDEX, claim)
  if held and held ~= ARGV[7] then
    return { 'held', held }
  end
  if entry_by_id('I') or call('EXISTS', RECORD) == 1 then
    return { 'taken' }
  end
  if held then
    call('ZREM', INDEX, 'c' .. claim .. held)
  end
  local fields = { 'context', ARGV[12] }
  if VIEWER ~= '' then
    put(fields, 'owner', '\0' .. VIEWER)
  end
  s.stored, s.created = nil, NOW
  return begin_life(s, fields, 1)
end

local s, refusal, repeated = open_to_write()
if repeated then
  return { 'replayed', refusal[2], refusal[3], describe(repeated) }
elseif not s then
  return refusal
elseif ARGV[8] ~= '1' then
  return { 'missing' }
end
if s.status == ACTIVE then
  refusal = unusable(s)
  if refusal then
    return refusal
  end
  commit(s, {}, 0, 0)
  return { 'ok', 0, 0, describe(s) }
end
tear_down(s)
call('HDEL', RECORD, 'result')
s.ttl = tonumber(ARGV[10]) or s.ttl
return begin_life(s, {}, 0)
