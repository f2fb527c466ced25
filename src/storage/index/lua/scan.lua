-- Finds the newest records of one partition that have all the given facets.
-- A position is a time (8 bytes) and an id. The facets take turns to skip ahead, so the work
-- follows the rarest of them.
-- KEYS: format, index
-- ARGV: the position to start below, how many to find, the facets with the viewer's first
-- Returns: ok, positions newest first, the position below which nothing was looked at or false.
--   That position always has the first facet, so it tells nothing of other users' records.

local INDEX, wanted = KEYS[2], tonumber(ARGV[2])
local STEPS = 256

local function below(facet, bracket, position, count)
  local found = call('ZRANGE', INDEX, bracket .. facet .. position, '[' .. facet, 'BYLEX', 'REV',
    'LIMIT', '0', count)
  for i, entry in ipairs(found) do
    found[i] = string.sub(entry, 10)
  end
  return found
end

if #ARGV == 3 then
  local found = below(ARGV[3], '(', ARGV[1], ARGV[2])
  return { 'ok', found, found[wanted] or false }
end

local found, bracket, bound, candidate = {}, '(', ARGV[1], nil
for _ = 1, wanted + STEPS do
  candidate = below(ARGV[3], bracket, bound, '1')[1]
  bracket, bound = '(', candidate
  for i = 4, candidate and #ARGV or 0 do
    if not call('ZSCORE', INDEX, ARGV[i] .. candidate) then
      bracket, bound = '[', below(ARGV[i], '[', candidate, '1')[1]
      break
    end
  end
  if not bound then
    return { 'ok', found, false }
  end
  if bound == candidate then
    found[#found + 1] = candidate
    if #found == wanted then
      break
    end
  end
end
return { 'ok', found, candidate }
