-- Remembers writes to a record, so that a repeat is answered and not applied.
-- ARGV[3] is the time in microseconds, and ARGV[4] the write's stamp: its id (12 bytes) and the
-- fingerprint of its body (8).
-- Entries sit in 64 fields chosen by id, so a write reads and rewrites only a few of them.
-- An entry is a stamp, the time, the revision and three numbers of the result.

local STAMP_TIME, STAMP = tonumber(ARGV[3]), ARGV[4]
local BUCKET = 'r' .. int(string.byte(STAMP) % 64)
local ENTRY, ENTRY_SIZE = '>dddI4I4', 52
local REMEMBER_WRITES = 1000
-- However busy the record is, a write is known for longer than the server itself may repeat it.
local AT_LEAST_MICROSECONDS = 10000000

-- The entries of `bucket` that are still remembered.
local function recent(t, bucket)
  if not bucket then
    return ''
  end
  local at = 2
  while at < #bucket do
    local time, revision = struct.unpack('>dd', bucket, at + 20)
    local few = revision > t.revision - REMEMBER_WRITES
    if time > STAMP_TIME - (few and REMEMBER_MICROSECONDS or AT_LEAST_MICROSECONDS) then
      break
    end
    at = at + ENTRY_SIZE
  end
  return string.sub(bucket, at)
end

-- Nil for a new write. Otherwise 'reused', or 'replayed' and the numbers of the first result.
local function recall(remembered)
  local at = string.find(remembered, string.sub(STAMP, 1, 12), 1, true)
  if not at then
    return nil
  end
  if string.sub(remembered, at, at + 19) ~= STAMP then
    return 'reused'
  end
  local _, _, a, b, c = struct.unpack(ENTRY, remembered, at + 20)
  return 'replayed', a, b, c
end

-- Counts the write as a revision and adds its entry to `fields`.
local function remember(t, fields, remembered, a, b, c)
  t.revision = t.revision + 1
  put(fields, BUCKET, '\0' .. remembered .. STAMP .. struct.pack(ENTRY, STAMP_TIME, t.revision, a, b, c))
end

