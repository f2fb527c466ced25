-- Opens every script about one task. record.rs describes its fields.
-- KEYS: format, hash, index, jobs, object jobs, wakes; then the script's own
-- ARGV: the task's id (16 bytes) and its tenant, the viewer, the time in microseconds, 1 if scripts
--   have to wake those who wait; then the script's own

local HASH, INDEX, JOBS, OBJECT_JOBS, WAKES = KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]
local ID, VIEWER, NOW_MILLIS = string.sub(ARGV[1], 1, 16), ARGV[2], math.floor(ARGV[3] / 1000)
local JOB, OBJECT_JOB, STATE = 'k' .. ARGV[1], 'q' .. ARGV[1], '>BBBBBdddddd'
-- Longer than an object may take to be written.
local UPLOAD_MILLIS = 25000

local function decode(state)
  local _, status, cancel, lapsed, spilled, revision, created, updated, expires, deadline, lease,
    at = struct.unpack(STATE, state)
  return {
    status = status, cancel = cancel, lapsed = lapsed, spilled = spilled, revision = revision,
    created = created, updated = updated, expires = expires, deadline = deadline, lease = lease,
    token = string.sub(state, at, at + 15), fingerprint = string.sub(state, at + 16),
  }
end

local function encode(t)
  return struct.pack(STATE, 0, t.status, t.cancel, t.lapsed, t.spilled, t.revision, t.created,
    t.updated, t.expires, t.deadline, t.lease) .. t.token .. t.fingerprint
end

local function is_live(t)
  return t.status < SHARED.TASK_COMPLETED
end

-- Someone else's task is as missing as one that never was.
local function open()
  local found = call('HMGET', HASH, 'state', 'owner')
  local t = found[1] and (VIEWER == '' or found[2] == '\0' .. VIEWER) and decode(found[1])
  return t and t.expires > NOW_MILLIS and t
end

local function describe(last_field)
  return call('HMGET', HASH, 'state', 'about', 'message', 'input', last_field)
end

-- A row is 'j', the id, the time of the creation, the claim, and the facets with the status first. It
-- outlives the hash.
local function find_row()
  return call('ZRANGE', INDEX, '[j' .. ID, '[j' .. ID .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
end

local function entries(row)
  local list = { row, 'c' .. string.sub(row, 26, 41) .. ID }
  for at = 42, #row, 9 do
    list[#list + 1] = string.sub(row, at, at + 8) .. string.sub(row, 18, 25) .. ID
  end
  return list
end

local function enter(row)
  for _, entry in ipairs(entries(row)) do
    call('ZADD', INDEX, '0', entry)
  end
end

local function ring()
  wake(WAKES, ID, ARGV[4] == '1' and 5000)
end

local function schedule(t)
  call('ZADD', JOBS, int(is_live(t) and math.min(t.deadline, t.expires) or t.expires), JOB)
end

-- Writes a change that callers can see.
local function save(t, status, fields)
  local row = status ~= t.status and find_row()
  t.status, t.revision, t.updated = status, t.revision + 1, math.max(t.updated, NOW_MILLIS)
  if row then
    call('ZREM', INDEX, unpack(entries(row)))
    enter(string.sub(row, 1, 49) .. string.char(status) .. string.sub(row, 51))
    schedule(t)
  end
  call('HSET', HASH, 'state', encode(t), unpack(fields))
  ring()
end

local function forget()
  local row = find_row()
  if row then
    call('ZREM', INDEX, unpack(entries(row)))
  end
  call('UNLINK', HASH)
  call('ZREM', JOBS, JOB)
end

