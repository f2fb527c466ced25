-- Opens every script about one memory. record.rs describes its bytes.
-- KEYS: format, record, index, jobs, the project's log of changes, the ledger's jobs; then the script's own
-- ARGV: the memory's id, its project's hash (8 bytes each) and its tenant; the viewer; the time in
--   microseconds; 8 random bytes; then the script's own

local RECORD, INDEX, JOBS, LOG = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local ID, PROJECT = string.sub(ARGV[1], 1, 8), string.sub(ARGV[1], 9, 16)
local VIEWER, NOW, JOB = ARGV[2], tonumber(ARGV[3]), 'm' .. ARGV[1]
local NOW_MILLIS = math.floor(NOW / 1000)
local HEAD = '>BddBI4I4I4'
local LOG_ENTRIES = 10000

local function changed(at_once)
  note_change(KEYS[6], 'm' .. ID .. string.rep('\0', 8) .. string.sub(ARGV[1], 17), NOW_MILLIS, at_once)
end

local function read()
  local packed = call('GET', RECORD)
  if not packed then
    return nil
  end
  local _, time, ends, shared, owner, tags, embedding, at = struct.unpack(HEAD, packed)
  local function take(length)
    at = at + length
    return string.sub(packed, at - length, at - 1)
  end
  local m = { time = time, ends = ends, shared = shared }
  m.owner, m.tags, m.embedding = take(owner), take(tags), take(embedding)
  m.body = string.sub(packed, at)
  return m
end

-- A row is '0', id, time, claim, whether it is shared, '1', project, and with an owner '2', user.
-- It outlives the record.
local function find_row()
  return call('ZRANGE', INDEX, '[0' .. ID, '[0' .. ID .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
end

local function row_of(m, claim)
  local owner = m.owner ~= '' and '2' .. string.sub(m.owner, 2, 9) or ''
  return '0' .. ID .. struct.pack('>d', m.time) .. claim .. int(m.shared) .. '1' .. PROJECT .. owner
end

local function claim_in(row)
  return string.sub(row, 18, 33)
end

local function project_in(row)
  return string.sub(row, 36, 43)
end

local function user_in(row)
  return string.sub(row, 45)
end

local function is_shared(row)
  return string.sub(row, 34, 34) == '1'
end

-- The row, the claim, and a place in the order of the project, of its owner and of what is shared.
local function entries(row)
  local place = project_in(row) .. string.sub(row, 10, 17) .. ID
  local list = { row, 'c' .. claim_in(row) .. ID, '1' .. place }
  list[4] = '2' .. (user_in(row) ~= '' and user_in(row) or string.rep('\0', 8)) .. place
  list[5] = is_shared(row) and '3' .. place or nil
  return list
end

-- The time of the project's newest memory, if it has any.
local function newest()
  local shelf = '[1' .. PROJECT
  local entry = call('ZRANGE', INDEX, shelf .. '\255', shelf, 'BYLEX', 'REV', 'LIMIT', '0', '1')[1]
  return entry and struct.unpack('>d', entry, 10)
end

-- Tells search indexes to read the memory again. An entry is a number, the random bytes and the id:
-- after a failover the numbers may repeat.
local function announce()
  local last = call('LINDEX', LOG, '-1')
  local number = last and struct.unpack('>d', last, 2) + 1 or 1
  if call('RPUSH', LOG, struct.pack('>Bd', 0, number) .. ARGV[4] .. ID) > LOG_ENTRIES then
    call('LTRIM', LOG, '1000', '-1')
  end
end

-- `life` is in milliseconds, and nil or negative for good.
local function write(m, life)
  local packed = struct.pack(HEAD, 0, m.time, m.ends, m.shared, #m.owner, #m.tags, #m.embedding)
    .. m.owner .. m.tags .. m.embedding .. m.body
  if life and life >= 0 then
    call('SET', RECORD, packed, 'PX', int(math.max(life, 1)))
  else
    call('SET', RECORD, packed)
  end
  announce()
end

-- As `write`, and also brings its index entries and its job up to date.
local function save(m, claim, life)
  local before, scored = find_row(), {}
  if before then
    call('ZREM', INDEX, unpack(entries(before)))
  end
  for _, entry in ipairs(entries(row_of(m, claim))) do
    put(scored, '0', entry)
  end
  call('ZADD', INDEX, unpack(scored))
  if life then
    call('ZADD', JOBS, int(NOW_MILLIS + life), JOB)
  elseif before then
    call('ZREM', JOBS, JOB)
  end
  write(m, life)
end

-- Returns 1 if the record was still there.
local function forget()
  local row = find_row()
  if row then
    call('ZREM', INDEX, unpack(entries(row)))
  end
  call('ZREM', JOBS, JOB)
  if newest() then
    announce()
  else
    call('UNLINK', LOG)
  end
  return call('UNLINK', RECORD)
end

