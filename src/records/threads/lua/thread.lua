-- Opens every script about one thread: its state, its owner and its deadline.
-- KEYS: format, hash, turns, files, index, jobs, archive jobs, wakes; then the script's own
-- ARGV: the thread's id (16 bytes) and its tenant, the viewer, the time in microseconds; then the
--   script's own
-- The viewer is empty for a whole tenant, and otherwise a user's facet (9 bytes) and name.

local HASH, TURNS, FILES, INDEX = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local JOBS, ARCHIVE_JOBS, WAKES = KEYS[6], KEYS[7], KEYS[8]
local ID, VIEWER, NOW = string.sub(ARGV[1], 1, 16), ARGV[2], tonumber(ARGV[3])
local LAG = SHARED.ARCHIVE_LAG_MILLIS

-- state.rs explains each field.
local STATE = '>BdddddddddddddddddBBBB'
local AS_SET, WHOLE = SHARED.KEEPING_AS_SET, SHARED.KEEPING_WHOLE
local BY_DEFAULT, CAPPED = SHARED.KEEPING_BY_DEFAULT, SHARED.KEEPING_CAPPED

-- Only an archived thread has one. Its names end in that and in how many seconds it lives.
local function incarnation_of(names)
  return (#names - 16) % 9 == 8 and string.sub(names, -8, -5)
end

local function decode(state)
  local _, first, last, revision, human, summary, cap, ttl, activity, indexed, largest, edits,
    keep, oldest, archived, backlog, saved, removals, lead, files, reasoned, keeping,
    at = struct.unpack(STATE, state)
  local names = string.sub(state, at)
  return {
    first = first, last = last, revision = revision, human = human, summary = summary, cap = cap,
    ttl = ttl, activity = activity, indexed = indexed, largest = largest, edits = edits,
    keep = keep, oldest = oldest, archived = archived, backlog = backlog, saved = saved,
    removals = removals, lead = lead, files = files, reasoned = reasoned % 2,
    past = (reasoned - reasoned % 2) / 2,
    keeping = keeping % SHARED.UNLIMITED, unlimited = keeping >= SHARED.UNLIMITED,
    names = names, listed = names, incarnation = incarnation_of(names),
  }
end

local function encode(t)
  return struct.pack(STATE, 0, t.first, t.last, t.revision, t.human, t.summary, t.cap, t.ttl,
    t.activity, t.indexed, t.largest, t.edits, t.keep, t.oldest, t.archived, t.backlog, t.saved,
    t.removals, t.lead, t.files, t.reasoned + 2 * t.past,
    t.keeping + (t.unlimited and SHARED.UNLIMITED or 0)) .. t.names
end

-- The field that holds one of the leading turns, once the cap has passed it.
local function lead_field(seq)
  return seq == 1 and 'lead' or 'lead' .. int(seq)
end

local function job(kind, incarnation)
  return kind .. ID .. (incarnation or '') .. string.sub(ARGV[1], 17)
end

local function schedule(kind, incarnation, wait)
  local due = int(math.floor(NOW / 1000) + wait)
  call('ZADD', incarnation and ARCHIVE_JOBS or JOBS, due, job(kind, incarnation))
end

-- A row is 'i', id, time, names. A cold thread's is its stub, which archive/stub.rs describes.
local function read_row(entry)
  if string.byte(entry, 18) ~= 0 then
    return { entry = entry, time = string.sub(entry, 18, 25), names = string.sub(entry, 26) }
  end
  local size, length, at = struct.unpack('>BI4', entry, 27)
  return {
    entry = entry, time = string.sub(entry, 19, 26), names = string.sub(entry, at, at + size - 1),
    cold = true, owner = string.sub(entry, at + size, at + size + length - 1),
  }
end

-- The index entry that is found by id alone. It outlives the hash.
local function find_row()
  local entry = call('ZRANGE', INDEX, '[i' .. ID, '[i' .. ID .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
  return entry and read_row(entry)
end

-- Milliseconds until an archived thread's retention ends.
local function time_left(row)
  local seconds = struct.unpack('>I4', row.names, #row.names - 3)
  return math.ceil((struct.unpack('>d', row.time) - NOW) / 1000) + seconds * 1000
end

-- The word for a thread that has a row and no state, whoever asks.
local function standing(row)
  if row.cold then
    return time_left(row) > 0 and 'cold' or 'missing'
  end
  -- Keys expire by Redis's clock, so only those that go well before their time were lost.
  local lost = incarnation_of(row.names) and time_left(row) > 60000
  local remains = call('EXISTS', TURNS) + call('EXISTS', FILES) + call('EXISTS', HASH) > 0
  return (lost or remains) and 'damaged' or 'missing'
end

-- The word for a thread whose state cannot be read. Its row still says whose it is.
local function without_state()
  local row = find_row()
  local ours = row and (VIEWER == '' or string.sub(row.names, 26, 34) == string.sub(VIEWER, 1, 9)
    and (not row.cold or row.owner == string.sub(VIEWER, 10)))
  return ours and standing(row) or 'missing'
end

-- Returns the packed state, the owner, one more field, the run and what else `open` needs; or nil and a word
-- for the caller: missing, damaged or cold. Someone else's thread is as missing as one that never was.
local function fetch(field)
  local found = call('HMGET', HASH, 'state', 'owner', field, 'run', 'followed', 'marks')
  if not found[1] then
    return nil, without_state()
  end
  if VIEWER ~= '' and found[2] ~= '\0' .. VIEWER then
    return nil, 'missing'
  end
  return found
end

-- Returns the thread and the value of one more field, or nil and that word.
local function open(field)
  local found, word = fetch(field)
  if not found then
    return nil, word
  end
  local t = decode(found[1])
  t.run, t.followed, t.marks = found[4], found[5], found[6]
  return t, found[3]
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
  -- It has room for most threads, since growing a table is dear.
  local list, step, position = { '0', '0', '0', '0', '0', '0', '0', '0' }, scored and 2 or 1, time .. ID
  local size = step
  list[size] = 'i' .. ID .. time .. names
  for at = 17, #names - 8, 9 do
    list[size + 1], size = '0', size + step
    list[size] = string.sub(names, at, at + 8) .. position
  end
  return unpack(list, 1, size)
end

-- Writes the state and `fields`, records the activity and gives all keys one new deadline. An
-- import says when its thread was `used`.
local function save(t, fields, used)
  used = used or NOW
  local life = math.max(t.ttl, t.keep)
  if t.run then
    -- It outlasts its run's lease by enough for a job to store what was said.
    life = math.max(life, struct.unpack('>d', t.run, 19) - math.floor(NOW / 1000) + 60000)
  end
  if t.followed and #fields > 0 then
    wake(WAKES, ID)
  end
  t.activity = math.max(t.activity, used)
  if t.incarnation then
    local seconds = math.ceil(life / 1000 + math.max(NOW - used, 0) / 1000000)
    t.names = string.sub(t.names, 1, -5) .. struct.pack('>I4', math.min(seconds, 4294967295))
    -- Only the first write since the archive was up to date moves its job.
    if #fields > 0 and t.revision == t.saved + 1 then
      schedule('A', t.incarnation, math.min(LAG, t.ttl))
    end
  end
  -- Search learns of a write from these entries, so they move even if this replica's clock is slow.
  local time = math.max(used, t.indexed + (#fields > 0 and t.indexed > 0 and 1 or 0))
  if time > t.indexed or t.names ~= t.listed or t.unlisted then
    call('ZREM', INDEX, entries(struct.pack('>d', t.indexed), t.listed))
    t.indexed = time
    call('ZADD', INDEX, entries(struct.pack('>d', t.indexed), t.names, true))
  end
  call('HSET', HASH, 'state', encode(t), unpack(fields))
  call('PEXPIRE', HASH, int(life))
  local deadline = int(call('PEXPIRETIME', HASH))
  call('PEXPIREAT', TURNS, deadline)
  if t.files == 1 then
    call('PEXPIREAT', FILES, deadline)
  end
end

local function description(state, run)
  return { state, call('PEXPIRETIME', HASH), call('HGET', HASH, 'context'), run or false }
end

local function describe(t)
  return description(encode(t), t.run)
end

