-- Keeps the values of computed writes for their repeats, in the live part and in the order of writing.
-- The field `r` has the numbers of the first and the last, and their bytes.

local QUEUE, RESULT_BYTES = '>Bddd', 4194304

-- The value that this write has left under that number, unless it has been dropped.
local function result_of(number)
  local result = call('HGET', LIVE, 'r' .. int(number))
  return result and string.sub(result, 10, 29) == STAMP and string.sub(result, 30)
end

-- Drops the results that are too old or too many, after adding this value if there is one. Returns its number.
local function keep_result(value)
  local queue = call('HGET', LIVE, 'r')
  if not (queue or value) then
    return 0
  end
  local _, first, last, bytes = struct.unpack(QUEUE, queue or struct.pack(QUEUE, 0, 1, 0, 0))
  if value then
    local result = struct.pack('>Bd', 0, NOW) .. STAMP .. value
    last, bytes = last + 1, bytes + #result
    call('HSET', LIVE, 'r' .. int(last), result)
  end
  while first <= last do
    local oldest = call('HGET', LIVE, 'r' .. int(first))
    local is_recent = struct.unpack('>d', oldest, 2) > NOW - REMEMBER_MICROSECONDS
    if is_recent and last - first < REMEMBER_WRITES and bytes <= RESULT_BYTES then
      break
    end
    call('HDEL', LIVE, 'r' .. int(first))
    first, bytes = first + 1, bytes - #oldest
  end
  call('HSET', LIVE, 'r', struct.pack(QUEUE, 0, first, last, bytes))
  return value and last or 0
end
