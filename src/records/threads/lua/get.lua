-- Reads a thread and a page of its turns.
-- ARGV: the seq to start after, the number of turns, the bound on bytes, 1 to renew
-- Returns: ok, description, summary, pinned turns that the cap has passed, turns, manifest
--   | missing | damaged | cold

local t, summary = open_whole('summary')
if not t then
  return { summary }
end
if ARGV[7] == '1' then
  save(t, {})
end
local turns = page(t, tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6]))
return { 'ok', describe(t), summary, pins(t, t.first), turns, manifest_for(t, ARGV[4] + 1) }
