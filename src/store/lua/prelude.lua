-- Opens every script. KEYS[1] is the marker of the script's partition, and the last argument is a
-- guard that store/epoch.rs adds: empty, or the least epoch and the era that it vouches for.
-- Any script may answer: format | behind | recovering, the marker
-- Stored values are bytes: scripts never decode JSON, and never order strings with `<`, which
-- follows the server's locale.

local call = redis.call
-- How long an idempotency key is remembered. threads/archive/tend.rs has it too.
local REMEMBER_MILLIS, REMEMBER_MICROSECONDS = 900000, 900000000

local MARKER, GUARD = call('GET', KEYS[1]) or '', table.remove(ARGV)
local EPOCH, ERA, RECOVERY = string.match(MARKER, '^%z2 %d+ (%d+) (%d+)(.*)')
if not EPOCH and MARKER ~= '' and not string.find(MARKER, '^%z[12] ') then
  return { 'format' }
elseif GUARD ~= '' then
  local least, vouched = struct.unpack('>dd', GUARD)
  if tonumber(EPOCH or 0) < least then
    return { 'behind' }
  elseif EPOCH and RECOVERY ~= '' and vouched >= 0 and vouched ~= tonumber(ERA) then
    return { 'recovering', MARKER }
  end
end

-- A whole number as digits. Left to itself, Lua may write a large one with an exponent.
local function int(number)
  return string.format('%d', number)
end

-- Adds a field and its value to a list for HSET.
local function put(fields, name, value)
  fields[#fields + 1] = name
  fields[#fields + 1] = value
end

