-- Opens every script about one book.
-- KEYS: format, the book, index, object jobs, its owner's fence, the ledger's jobs
-- ARGV: the book's id (8 bytes), its owner and project or empty for whoever's, the time in
--   microseconds, a write's stamp, the tenant; then the script's own
--
-- An entry is a codec byte, its object's id (8 bytes) and more. The counters are a codec byte, the
-- revision, the number of entries, and the facets of the owner and the project.

local BOOK, INDEX, OBJECT_JOBS = KEYS[2], KEYS[3], KEYS[4]
local ID, ABOUT, NOW_MILLIS, TENANT = ARGV[1], ARGV[2], math.floor(ARGV[3] / 1000), ARGV[5]
local COUNTERS = '>Bdd'

-- Returns the book, which has no facets if it does not exist, or nil and the reply for the caller.
local function open()
  local found = call('HMGET', BOOK, 'about', 'counters')
  if not found[2] then
    return { revision = 0, entries = 0 }
  elseif ABOUT ~= '' and found[1] ~= ABOUT then
    return nil, { 'taken' }
  end
  local _, revision, entries, at = struct.unpack(COUNTERS, found[2])
  return { revision = revision, entries = entries, facets = string.sub(found[2], at), about = found[1] }
end

local function find_row()
  return call('ZRANGE', INDEX, '[#' .. ID, '[#' .. ID .. '\255', 'BYLEX', 'LIMIT', '0', '1')[1]
end

local function object_of(entry)
  return entry and string.sub(entry, 2, 9) or ''
end

local function job(object)
  return 'd' .. ID .. object .. TENANT
end

-- The book's row, and its entry among its owner's.
local function listings(b)
  return '#' .. ID .. b.facets, string.sub(b.facets, 1, 9) .. ID
end

-- The entry by which a search finds the code.
local function edition(b, entry)
  return string.sub(b.facets, 10, 18) .. ID .. object_of(entry)
end

-- The object stays a while, for reads that have begun, and in case a failover brings the entry back.
local function retire(b, field, entry)
  call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + 10000), job(object_of(entry)))
  if field == 'code' then
    call('ZREM', INDEX, edition(b, entry))
  end
end

local function changed(at_once)
  note_change(KEYS[6], 'd' .. ID .. string.rep('\0', 8) .. TENANT, NOW_MILLIS, at_once)
end

local function save(b, fields)
  changed()
  call('HSET', BOOK, 'counters', struct.pack(COUNTERS, 0, b.revision, b.entries) .. b.facets, unpack(fields))
end

