-- Lists a thread that was found in object storage, or queues the removal of what was found.
-- KEYS: the owner's fence
-- ARGV: the incarnation, and its stub, or empty if it is not to come back
-- Returns: ok, 1 if it is listed | present | leaving | taken (its id is another thread's now)

if format_changed() then
  return { 'format' }
end
local incarnation, state, row = ARGV[4], call('HGET', HASH, 'state'), find_row()
local names = state and decode(state).names or row and row.names
local same = names and incarnation_of(names) == incarnation
if same and (state or row.cold or ARGV[5] == '') then
  return { 'present' }
end
if call('ZSCORE', ARCHIVE_JOBS, job('D', incarnation))
  or call('ZSCORE', ARCHIVE_JOBS, job('X', incarnation)) then
  return { 'leaving' }
end
if ARGV[5] == '' or erasing(KEYS[8]) then
  schedule('D', incarnation, 0)
  return { 'ok', 0 }
end
if same then
  unlist(row)
  call('UNLINK', HASH)
  call('UNLINK', TURNS)
  call('UNLINK', FILES)
elseif state or row and standing(row) ~= 'missing' then
  return { 'taken' }
else
  forget('X')
end

local stub = read_row(ARGV[5])
local listed = { entries(stub.time, stub.names, true) }
listed[2] = stub.entry
local claim = string.sub(stub.names, 1, 16)
if has_key(stub.names) and not holder(INDEX, claim) then
  put(listed, '0', 'c' .. claim .. ID)
end
call('ZADD', INDEX, unpack(listed))
schedule('A', incarnation, 0)
return { 'ok', 1 }
