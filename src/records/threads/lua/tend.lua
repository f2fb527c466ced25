-- Starts a job of an archived thread, and does all of it that needs no object storage.
-- ARGV: the incarnation, the token of its lease, its kind
-- Returns: ok, 1 if there is more to do | stale

local incarnation = ARGV[4]
if tonumber(call('ZSCORE', ARCHIVE_JOBS, job(ARGV[6], incarnation)) or '') ~= tonumber(ARGV[5]) then
  return { 'stale' }
end
if ARGV[6] ~= 'A' or call('HGET', HASH, 'state') then
  return { 'ok', 1 }
end
local row = find_row()
if not row or incarnation_of(row.names) ~= incarnation then
  -- The index was lost. The objects are now all that there is, and a restore finds them.
  call('ZREM', ARCHIVE_JOBS, job('A', incarnation))
  return { 'ok', 0 }
end
local word = standing(row)
if word == 'missing' then
  forget('X')
elseif word == 'damaged' then
  schedule('A', incarnation, math.max(time_left(row), 60000))
else
  release_claim(row)
end
return { 'ok', word == 'cold' and 1 or 0 }
