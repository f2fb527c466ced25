-- Makes a task, unless another has its claim.
-- ARGV: its state, its row, what it is about, 1 if the quota has room
-- Returns: ok, description | exists, the other's id | full

local t, row = decode(ARGV[5]), ARGV[6]
local other = holder(INDEX, string.sub(row, 26, 41))
if other then
  return { 'exists', other }
elseif ARGV[8] ~= '1' then
  return { 'full' }
end
call('HSET', HASH, 'state', ARGV[5], 'owner', '\0' .. VIEWER, 'about', ARGV[7])
call('PEXPIRE', HASH, int(t.expires - t.created))
enter(row)
schedule(t)
return { 'ok', describe('outcome') }
