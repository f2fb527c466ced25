-- A user's fence keeps copies of the user's records from appearing during an erasure, and just after.
-- It holds the time in milliseconds at which the erasure ended, which until then is far away.

local function fenced(key, born)
  local fence = call('GET', key)
  return fence and born < tonumber(string.sub(fence, 2))
end

local function erasing(key)
  return fenced(key, 1e15)
end

