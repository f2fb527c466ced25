-- Points a field at an object that has been written, or says something new about the same object.
-- ARGV: the field, the object that it must point at (empty for none, * for any), the entry, the
--   token of the job that would remove its object or empty, the facets or empty if the book must
--   exist, the most entries
-- Returns: ok | replayed | changed | lost | crowded | fenced | missing | reused | taken

local field, entry, token = ARGV[6], ARGV[8], tonumber(ARGV[9])
local b, refusal = open()
if not b then
  return refusal
end
local remembered, old = recent(b, call('HGET', BOOK, BUCKET)), call('HGET', BOOK, field)
local word = recall(remembered)
  or not b.facets and ARGV[10] == '' and 'missing'
  or erasing(KEYS[5]) and 'fenced'
  or ARGV[7] ~= '*' and object_of(old) ~= ARGV[7] and 'changed'
  or token and tonumber(call('ZSCORE', OBJECT_JOBS, job(object_of(entry))) or '') ~= token and 'lost'
  or not old and string.sub(field, 1, 2) == 'p:' and b.entries >= tonumber(ARGV[11]) and 'crowded'
if word then
  return { word }
end

local fields = { field, entry }
if not b.facets then
  b.facets = ARGV[10]
  put(fields, 'about', ABOUT)
  local row, owners = listings(b)
  call('ZADD', INDEX, '0', row, '0', owners)
end
if not old then
  b.entries = b.entries + 1
elseif token then
  retire(b, field, old)
end
if field == 'code' then
  call('ZADD', INDEX, '0', edition(b, entry))
end
call('ZREM', OBJECT_JOBS, job(object_of(entry)))
remember(b, fields, remembered, 0, 0, 0)
save(b, fields)
return { 'ok' }
