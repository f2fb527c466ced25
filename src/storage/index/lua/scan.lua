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

-- The first of the other facets that a position lacks.
local function lacked(position)
  for i = 4, #ARGV do
    if not call('ZSCORE', INDEX, ARGV[i] .. position) then
      return ARGV[i]
    end
  end
end

-- Mostly the newest under the first facet have the others too.
local found, candidates = {}, below(ARGV[3], '(', ARGV[1], ARGV[2])
local at, asked, candidate = 1, wanted, nil
for _ = 1, wanted + STEPS do
  if at > asked then
    at, asked, candidates = 1, 1, below(ARGV[3], '(', candidate, '1')
  end
  candidate = candidates[at]
  if not candidate then
    return { 'ok', found, false }
  end
  local facet = lacked(candidate)
  if facet then
    local nearest = below(facet, '[', candidate, '1')[1]
    at, asked, candidates = 1, 1, nearest and below(ARGV[3], '[', nearest, '1') or {}
  else
    at, found[#found + 1] = at + 1, candidate
    if #found == wanted then
      break
    end
  end
end
return { 'ok', found, candidate }
