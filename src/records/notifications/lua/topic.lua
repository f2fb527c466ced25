-- Opens the scripts about one owner's topic, whose hash lasts for a few seconds after its last event.
-- Its `state` has the numbers of its first and last events, and the id of the write that began it.
-- An event is under its number: a codec byte, its microsecond, its write's id and its packed JSON.
-- KEYS: format, hash; then the script's own

local HASH, STATE = KEYS[2], '>Bdd'

local function open()
  local state = call('HGET', HASH, 'state')
  if state then
    local _, first, last, at = struct.unpack(STATE, state)
    return first, last, string.sub(state, at)
  end
end

local function time_of(event)
  return (struct.unpack('>d', event, 2))
end

