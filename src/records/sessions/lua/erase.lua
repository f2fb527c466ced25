-- Removes a session of a user who is being erased.
-- KEYS: the user's fence
-- ARGV: the index entry by which it was found
-- Returns: ok, 1 if it was still there, its artifacts | stale (the erasure has ended)

if not erasing(KEYS[11]) then
  return { 'stale' }
end
call('ZREM', INDEX, ARGV[6])
local row = entry_by_id('I')
local s = row and decode(string.sub(row, 8))
if not s or s.owner ~= string.sub(ARGV[6], 2, 9) then
  return { 'ok', 0, 0 }
end
forget()
return { 'ok', call('UNLINK', RECORD), s.artifacts }
