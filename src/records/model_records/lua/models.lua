-- Reads one of an owner's model records, after writing some.
-- KEYS: format, the records
-- ARGV: the time before which records have ended, the field to read; then pairs of a field and a
--   record, which is a codec byte, a time and a model. Times are in milliseconds.
-- Returns: ok, the record or false

local RECORDS, ENDED = KEYS[2], tonumber(ARGV[1])
local LIFE, MOST = SHARED.MODEL_LIFE_MILLIS, 1000

local function time_of(record)
  return record and struct.unpack('>d', record, 2) or 0
end

local grown = 0
for at = 3, #ARGV, 2 do
  local old = call('HGET', RECORDS, ARGV[at])
  if time_of(ARGV[at + 1]) >= time_of(old) and ARGV[at + 1] ~= old then
    grown = grown + call('HSET', RECORDS, ARGV[at], ARGV[at + 1])
    call('PEXPIRE', RECORDS, int(LIFE))
  end
end
if grown > 0 then
  local fields, times = call('HKEYS', RECORDS), {}
  for _, field in ipairs(fields) do
    times[field] = time_of(call('HGET', RECORDS, field))
  end
  table.sort(fields, function(a, b) return times[a] > times[b] end)
  for place, field in ipairs(fields) do
    if place > MOST or times[field] <= ENDED then
      call('HDEL', RECORDS, field)
    end
  end
end
local record = call('HGET', RECORDS, ARGV[2])
return { 'ok', time_of(record) > ENDED and record }
