-- Evicts the session of an entry by last use, unless that has expired and only waits for its job.
-- Its keys are not this script's, so it marks it in the index and makes its job due.
local function evict_one(entry, now)
  local deadline, id = string.sub(entry, 18, 25), string.sub(entry, 26)
  if id == ID or struct.unpack('>d', deadline) < now then
    return false
  end
  local rest = string.sub(entry, 2)
  call('ZADD', INDEX, '0', 'E' .. id .. double(now))
  call('ZREM', INDEX, 'L' .. rest, 'W' .. rest, 'X' .. string.sub(entry, 2, 9) .. deadline .. id)
  call('ZADD', JOBS, int(NOW_MILLIS), job(id))
  return true
end

