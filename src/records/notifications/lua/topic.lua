-- Opens the scripts about one owner's topic. Its hash has each event under its number: a codec byte,
-- its microsecond, its write's id and its packed JSON. Its state outlasts the hash, so that a listener
-- can tell what it has missed: the numbers of the first and last events, their bytes, and an origin.
-- KEYS: format, hash, state; then the script's own

local HASH, STATE_KEY, STATE = KEYS[2], KEYS[3], '>Bddd'

local function open()
  local state = call('GET', STATE_KEY)
  if state then
    local _, first, last, size, at = struct.unpack(STATE, state)
    local is_there = call('EXISTS', HASH) == 1
    return is_there and first or last + 1, last, is_there and size or 0, string.sub(state, at)
  end
end

local function time_of(event)
  return (struct.unpack('>d', event, 2))
end

