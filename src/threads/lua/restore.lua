-- Lists a thread that was found in object storage, or queues the removal of what was found.
-- KEYS: the owner's fence
-- ARGV: the incarnation; what was found: whole, deleted, ended or headless; if it is whole its stub
--   and its revision, and the store's stub if that is behind it
-- Returns: ok, 1 if it is listed | present | leaving | skipped

if format_changed() then
  return { 'format' }
end
local incarnation, found, state, row = ARGV[4], ARGV[5], call('HGET', HASH, 'state'), find_row()
local t = state and decode(state)
local names = t and t.names or row and row.names
local same = names and incarnation_of(names) == incarnation

-- Whether the store has lost part of the thread, or has gone back to an earlier time.
local function is_behind()
  if not t then
    return not row.cold or row.entry == ARGV[8]
  end
  local revision = tonumber(ARGV[7])
  return t.revision < revision or call('LLEN', TURNS) ~= t.last - t.first + 1
    or t.revision == revision and call('EXISTS', FILES) < t.files
end

if same and found == 'deleted' then
  forget('D', t)
  return { 'ok', 0 }
elseif same and not (found == 'whole' and is_behind()) then
  return { 'present' }
elseif call('ZSCORE', ARCHIVE_JOBS, job('D', incarnation))
  or call('ZSCORE', ARCHIVE_JOBS, job('X', incarnation)) then
  return { 'leaving' }
elseif found == 'headless' then
  return { 'skipped' }
elseif found ~= 'whole' or erasing(KEYS[8]) then
  if not same then
    schedule('D', incarnation, 0)
  end
  return { 'ok', 0 }
end
if same then
  if row then
    unlist(row)
  end
  call('UNLINK', HASH)
  call('UNLINK', TURNS)
  call('UNLINK', FILES)
elseif state or row and standing(row) ~= 'missing' then
  return { 'skipped' }
else
  forget('X')
end

local stub = read_row(ARGV[6])
local listed = { entries(stub.time, stub.names, true) }
listed[2] = stub.entry
local claim = string.sub(stub.names, 1, 16)
if has_key(stub.names) and not holder(INDEX, claim) then
  put(listed, '0', 'c' .. claim .. ID)
end
call('ZADD', INDEX, unpack(listed))
schedule('A', incarnation, 0)
return { 'ok', 1 }
