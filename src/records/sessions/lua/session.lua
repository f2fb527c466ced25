-- Opens every script about one session: its counters, its owner, and whether it is still live.
-- KEYS: format, record, events, live, names, index, jobs, object jobs, uploads, the ledger's jobs
-- ARGV: the session's id (6 bytes), the viewer, the time in microseconds, a write's stamp or empty,
--   the tenant; then the script's own
--
-- A session may end with no script running: its live part expires, or another session's start marks
-- it evicted in the index. `open` sees that at once, and the next `save` writes it down.
-- Deadlines are in the store's own time, so that replicas' clocks decide nothing.

local RECORD, EVENTS, LIVE, NAMES, INDEX = KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local JOBS, OBJECT_JOBS, UPLOADS = KEYS[7], KEYS[8], KEYS[9]
local ID, VIEWER, NOW, TENANT = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[5]
local NOW_MILLIS = math.floor(NOW / 1000)
local ACTIVE, EXPIRED, EVICTED = SHARED.SESSION_ACTIVE, SHARED.SESSION_EXPIRED, SHARED.SESSION_EVICTED

-- counters.rs explains each field.
local FIELDS = {
  'status', 'created', 'used', 'deadline', 'ended', 'ttl', 'history', 'calls', 'delegations',
  'revision', 'wrote', 'life', 'uploaded', 'values', 'value_bytes', 'artifacts', 'artifact_bytes',
  'floor', 'top', 'summarized',
}
local COUNTERS = '>B' .. string.rep('d', #FIELDS)

local function decode(packed)
  local numbers, s = { struct.unpack(COUNTERS, packed) }, { stored = packed }
  for i, field in ipairs(FIELDS) do
    s[field] = numbers[i + 1]
  end
  s.names = string.sub(packed, numbers[#FIELDS + 2])
  s.owner = string.sub(s.names, 18, 25)
  return s
end

local function encode(s)
  local numbers = {}
  for i, field in ipairs(FIELDS) do
    numbers[i] = s[field]
  end
  return struct.pack(COUNTERS, 0, unpack(numbers)) .. s.names
end

local function double(number)
  return struct.pack('>d', number)
end

-- The first index entry that starts with `kind` and the session's id.
local function entry_by_id(kind)
  local start = '[' .. kind .. ID
  return call('ZRANGE', INDEX, start, start .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
end

local function store_now()
  return call('PEXPIRETIME', RECORD) - call('PTTL', RECORD)
end

-- Returns the session and the value of one more field, or nil and the reply for the caller.
local function open(field)
  local found = call('HMGET', RECORD, 'counters', 'owner', field)
  if not found[1] then
    local row = call('EXISTS', LIVE) == 1 and entry_by_id('I')
    local ours = row and (VIEWER == '' or decode(string.sub(row, 8)).owner == string.sub(VIEWER, 2, 9))
    return nil, { ours and 'damaged' or 'missing' }
  end
  if VIEWER ~= '' and found[2] ~= '\0' .. VIEWER then
    return nil, { 'missing' }
  end
  local s = decode(found[1])
  if s.status == ACTIVE then
    local eviction = entry_by_id('E')
    if eviction then
      s.status, s.ended = EVICTED, struct.unpack('>d', eviction, 8)
    elseif call('EXISTS', LIVE) == 0 and store_now() >= s.deadline then
      s.status, s.ended = EXPIRED, s.deadline
    end
  end
  return s, found[3]
end

-- Nil if the session's state and workspace can be used, and otherwise the reply for the caller.
local function unusable(s)
  if s.status ~= ACTIVE then
    return { 'ended', s.status }
  end
  if call('EXISTS', LIVE) == 0 or (s.artifacts > 0 and call('EXISTS', NAMES) == 0) then
    return { 'damaged' }
  end
end

-- As `open`, for a session whose state and workspace can be used.
local function open_live()
  local s, refusal = open('owner')
  refusal = s and unusable(s) or not s and refusal
  return not refusal and s, refusal
end

-- The session's index entries, as a set: its row, its claim, one for each facet and its status,
-- and while it is live its places among its owner's sessions by last use and by deadline, and
-- among those of them that document a repository.
local function entries(s)
  local position = double(s.created) .. ID
  local set = {
    ['I' .. ID .. s.stored] = true,
    ['c' .. string.sub(s.names, 1, 16) .. ID] = true,
    ['S' .. string.rep(string.char(s.status), 8) .. position] = true,
  }
  for at = 17, #s.names, 9 do
    local facet = string.sub(s.names, at, at + 8)
    local letter = string.sub(facet, 1, 1)
    set[facet .. (letter == 'M' and double(s.summarized) .. ID or position)] = true
    if letter == 'M' then
      set['N' .. s.owner .. double(s.summarized) .. ID] = true
      set['N' .. string.rep('\255', 8) .. double(s.summarized) .. ID] = true
    elseif letter == 'D' and s.status == ACTIVE then
      set['W' .. s.owner .. double(s.used) .. double(s.deadline) .. ID] = true
    end
  end
  if s.status == ACTIVE then
    set['L' .. s.owner .. double(s.used) .. double(s.deadline) .. ID] = true
    set['X' .. s.owner .. double(s.deadline) .. ID] = true
  end
  return set
end

local function reindex(old, new)
  local added, removed = {}, {}
  for entry in pairs(new) do
    if not old[entry] then
      put(added, '0', entry)
    end
  end
  for entry in pairs(old) do
    removed[#removed + 1] = not new[entry] and entry or nil
  end
  if #added > 0 then
    call('ZADD', INDEX, unpack(added))
  end
  if #removed > 0 then
    call('ZREM', INDEX, unpack(removed))
  end
end

local function job(id)
  return 's' .. id .. string.rep('\0', 10) .. TENANT
end

local function changed(at_once)
  note_change(KEYS[10], job(ID), NOW_MILLIS, at_once)
end

-- The job that removes whatever one life of the session has uploaded.
local function clear_job(life)
  return 'w' .. ID .. struct.pack('>I4', life) .. string.rep('\0', 6) .. TENANT
end

-- Removes the live part, and queues the removal of whatever this life of the session uploaded.
local function tear_down(s)
  call('UNLINK', LIVE)
  call('UNLINK', NAMES)
  call('ZREM', INDEX, entry_by_id('E') or '')
  if s.uploaded == 1 then
    call('ZADD', OBJECT_JOBS, int(NOW_MILLIS), clear_job(s.life))
  end
  s.uploaded, s.values, s.value_bytes, s.artifacts, s.artifact_bytes = 0, 0, 0, 0, 0
  s.floor = s.top
end

-- Writes the counters and `fields`. That renews a live session, and settles one that has ended.
local function save(s, fields)
  local before = s.stored and decode(s.stored)
  if s.status == ACTIVE then
    s.used = math.max(s.used, NOW)
    if call('PEXPIRE', LIVE, int(s.ttl)) == 1 then
      s.deadline = math.max(call('PEXPIRETIME', LIVE), 0)
    end
    call('PEXPIREAT', NAMES, int(s.deadline))
  elseif before and before.status == ACTIVE then
    tear_down(s)
    call('ZADD', JOBS, int(NOW_MILLIS + math.min(s.history, REMEMBER_MILLIS)), job(ID))
  end
  s.stored = encode(s)
  reindex(before and entries(before) or {}, entries(s))
  call('HSET', RECORD, 'counters', s.stored, unpack(fields))
  local kept = int((s.status == ACTIVE and s.deadline or s.ended) + s.history)
  call('PEXPIREAT', RECORD, kept)
  call('PEXPIREAT', EVENTS, kept)
end

-- For a reading script, whose last argument says whether it may renew.
local function renew(s)
  if ARGV[#ARGV] == '1' and s.status == ACTIVE then
    save(s, {})
  end
end

-- The number of events in the log, or nil if it has been lost. A recovery may have left out the oldest.
local function logged(s)
  local length = call('LLEN', EVENTS)
  return (length > 0 or s.calls + s.delegations == 0) and length or nil
end

local function describe(s)
  return { encode(s), unpack(call('HMGET', RECORD, 'context', 'summary', 'result')) }
end

