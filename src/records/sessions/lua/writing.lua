-- Joins a session to the record of its writes.

local remembered

-- Returns the session for a new write. Otherwise it returns nil and the reply, which for a repeat
-- is 'replayed' and the numbers of the first result, and then the session.
local function open_to_write()
  local s, bucket = open(BUCKET)
  if not s then
    return nil, bucket
  end
  remembered = recent(s, bucket)
  local word, a, b = recall(remembered)
  if word then
    return nil, { word, a, b }, word == 'replayed' and s
  end
  return s
end

local function commit(s, fields, a, b)
  s.wrote = NOW
  remember(s, fields, remembered or '', a, b, 0)
  save(s, fields)
  changed()
end

