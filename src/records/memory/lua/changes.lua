-- Reads a project's log of changes after an entry. `announce` in memory.lua writes them.
-- KEYS: format, log
-- ARGV: the last entry that the caller has seen, or empty if there was no log
-- Returns: ok, the newest entry or empty, up to 1,000 entries | gap, the newest entry or empty

local LOG, seen = KEYS[2], ARGV[1]
local newest = call('LINDEX', LOG, '-1') or ''
if newest == seen then
  return { 'ok', newest, {} }
elseif newest == '' or seen == '' then
  return { 'gap', newest }
end
local behind = struct.unpack('>d', newest, 2) - struct.unpack('>d', seen, 2)
if behind <= 0 or call('LINDEX', LOG, int(-1 - behind)) ~= seen then
  return { 'gap', newest }
end
return { 'ok', newest, call('LRANGE', LOG, int(-behind), int(math.min(999 - behind, -1))) }
