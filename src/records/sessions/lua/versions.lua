-- Versions of the entries in a session's live part. An entry is a codec byte, its version and more.

local function version_of(entry)
  return entry and struct.unpack('>d', entry, 2) or 0
end

-- `expected` is a version, 0 for none, * for any, or empty for no condition.
local function unexpected(expected, version)
  if expected == '*' and version == 0 or tonumber(expected) and tonumber(expected) ~= version then
    return { 'conflict', version }
  end
end

-- A new entry starts above every version that has been deleted, so an old one never matches it.
local function next_version(s, version)
  version = (version > 0 and version or s.floor) + 1
  s.top = math.max(s.top, version)
  return version
end

