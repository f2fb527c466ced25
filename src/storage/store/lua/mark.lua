-- Gives a partition this release's format. With object storage it also gets its first epoch, or
-- begins its recovery if it is behind.
-- KEYS: format, jobs; in the first partition also the queue of reviews
-- ARGV: the format; with object storage the least epoch, and the one with which a recovery begins
-- Returns: ok, 1 if a recovery has begun

local least, marker = tonumber(ARGV[2]), ARGV[1]
local is_behind = least and tonumber(EPOCH or 0) < least
if is_behind then
  -- A partition with no job has no thread.
  local base = string.match(RECOVERY or '', '^ (%d+)') or EPOCH or int(call('EXISTS', KEYS[2]))
  marker = table.concat({ marker, ARGV[3], ARGV[3], base }, ' ')
elseif EPOCH then
  return { 'ok', 0 }
elseif least then
  marker = marker .. ' 1 0'
end

-- threads/review.rs brings the threads of version 1 up to date, and ledger/backfill.rs its other records.
if KEYS[3] and string.find(MARKER, '^%z1 ') then
  for _, kind in ipairs(is_behind and { 'r', 'b' } or { 'r' }) do
    call('ZADD', KEYS[3], '0', kind .. string.rep('\0', 16) .. 'default')
  end
end
call('SET', KEYS[1], marker)
return { 'ok', is_behind and 1 or 0 }
