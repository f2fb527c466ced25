-- Moves a partition's epoch on, to no less than a time in microseconds.

local function advance(now)
  local epoch = math.max(tonumber(EPOCH) + 1, now)
  call('SET', KEYS[1], string.match(MARKER, '^%z2 %d+ ') .. int(epoch) .. ' ' .. ERA .. RECOVERY)
  return epoch
end

