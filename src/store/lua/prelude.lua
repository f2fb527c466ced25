-- Opens every script. KEYS[1] is the format marker of the script's partition.
-- Stored values are bytes: scripts never decode JSON, and never order strings with `<`, which
-- follows the server's locale.

local call = redis.call
-- How long an idempotency key is remembered. threads/archive/tend.rs has it too.
local REMEMBER_MILLIS, REMEMBER_MICROSECONDS = 900000, 900000000

-- A whole number as digits. Left to itself, Lua may write a large one with an exponent.
local function int(number)
  return string.format('%d', number)
end

-- Adds a field and its value to a list for HSET.
local function put(fields, name, value)
  fields[#fields + 1] = name
  fields[#fields + 1] = value
end

-- True once a later release has changed this partition's format. It may have no marker.
local function format_changed()
  local marker = call('GET', KEYS[1])
  return marker and not string.find(marker, '^%z[12] ')
end

