-- The id of the record that holds `claim` in `index`: the hash of its key, or of the write that
-- made it. The record itself may have expired since.

local function holder(index, claim)
  local start = '[c' .. claim
  local entry = call('ZRANGE', index, start, start .. string.rep('\255', 16), 'BYLEX',
    'LIMIT', '0', '1')[1]
  return entry and string.sub(entry, 18)
end

