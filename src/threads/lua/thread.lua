-- Opens every script about one thread: its state, its owner and its deadline.
-- KEYS: format, hash, turns, files, index, and for some scripts jobs
-- ARGV: the thread's id (16 bytes), the viewer, the time in microseconds; then the script's own
-- The viewer is empty for a whole tenant, and otherwise a user's facet (9 bytes) and name.

local HASH, TURNS, FILES, INDEX, JOBS = KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local ID, VIEWER, NOW = ARGV[1], ARGV[2], tonumber(ARGV[3])

-- state.rs explains each field.
local STATE = '>BdddddddddddBBB'

local function decode(state)
  local _, first, last, revision, human, summary, cap, ttl, activity, indexed, largest, edits,
    lead, files, reasoned, at = struct.unpack(STATE, state)
  return {
    first = first, last = last, revision = revision, human = human, summary = summary, cap = cap,
    ttl = ttl, activity = activity, indexed = indexed, largest = largest, edits = edits,
    lead = lead, files = files, reasoned = reasoned, names = string.sub(state, at),
  }
end

local function encode(t)
  return struct.pack(STATE, 0, t.first, t.last, t.revision, t.human, t.summary, t.cap, t.ttl,
    t.activity, t.indexed, t.largest, t.edits, t.lead, t.files, t.reasoned) .. t.names
end

-- The index entry that is found by id alone: 'i', id, time, names. It outlives the hash.
local function find_row()
  return call('ZRANGE', INDEX, '[i' .. ID, '[i' .. ID .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
end

-- The word for a thread whose state cannot be read. Its row still says whose it is.
local function without_state()
  if call('EXISTS', TURNS) + call('EXISTS', FILES) + call('EXISTS', HASH) > 0 then
    local row = find_row()
    if row and (VIEWER == '' or string.sub(row, 51, 59) == string.sub(VIEWER, 1, 9)) then
      return 'damaged'
    end
  end
  return 'missing'
end

-- Returns the thread and the value of one more field, or nil and a word for the caller.
-- Someone else's thread is as missing as one that never was.
local function open(field)
  if format_changed() then
    return nil, 'format'
  end
  local found = call('HMGET', HASH, 'state', 'owner', field)
  if not found[1] then
    return nil, without_state()
  end
  if VIEWER ~= '' and found[2] ~= '\0' .. VIEWER then
    return nil, 'missing'
  end
  return decode(found[1]), found[3]
end

-- As `open`, for a thread that still has all its keys.
local function open_whole(field)
  local t, value = open(field)
  if t and (call('LLEN', TURNS) ~= t.last - t.first + 1
    or (t.files == 1 and call('EXISTS', FILES) == 0)) then
    return nil, 'damaged'
  end
  return t, value
end

-- The thread's row and its entry under each facet. With `scored`, as ZADD takes them.
local function entries(time, names, scored)
  local list, step = { '0' }, scored and 2 or 1
  list[step] = 'i' .. ID .. time .. names
  for at = 17, #names, 9 do
    local size = #list
    list[size + 1] = '0'
    list[size + step] = string.sub(names, at, at + 8) .. time .. ID
  end
  return unpack(list)
end

-- Writes the state and `fields`, records the activity and gives all keys one new deadline.
local function save(t, fields)
  t.activity = math.max(t.activity, NOW)
  if NOW > t.indexed then
    call('ZADD', INDEX, entries(struct.pack('>d', NOW), t.names, true))
    call('ZREM', INDEX, entries(struct.pack('>d', t.indexed), t.names))
    t.indexed = NOW
  end
  call('HSET', HASH, 'state', encode(t), unpack(fields))
  call('PEXPIRE', HASH, int(t.ttl))
  local deadline = int(call('PEXPIRETIME', HASH))
  call('PEXPIREAT', TURNS, deadline)
  if t.files == 1 then
    call('PEXPIREAT', FILES, deadline)
  end
end

local function describe(t)
  return { encode(t), call('PEXPIRETIME', HASH), call('HGET', HASH, 'context') }
end

