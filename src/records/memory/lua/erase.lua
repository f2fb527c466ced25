-- Removes a memory of a user who is being erased.
-- KEYS: the user's fence
-- ARGV: the index entry by which it was found
-- Returns: ok, 1 if it was still there | stale (the erasure has ended)

if not erasing(KEYS[7]) then
  return { 'stale' }
end
call('ZREM', INDEX, ARGV[5])
local row = find_row()
if not row or user_in(row) ~= string.sub(ARGV[5], 2, 9) then
  return { 'ok', 0 }
end
changed(true)
return { 'ok', forget() }
