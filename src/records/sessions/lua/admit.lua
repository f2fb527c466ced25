-- Gives a staged session its record. The viewer becomes its owner.
-- KEYS: the owner's fence
-- ARGV: the import's mark, the counters, the number of events, the job that would remove its objects
--   and the token of the lease on that or empty, and then pairs of a field and its value
-- Returns: ok | exists | held | fenced | lost

local s = decode(ARGV[7])
if call('EXISTS', RECORD) == 1 then
  return { 'exists' }
elseif holder(INDEX, string.sub(s.names, 1, 16)) then
  return { 'held' }
elseif erasing(KEYS[11]) then
  return { 'fenced' }
elseif call('HGET', LIVE, 'live') ~= ARGV[6] or call('LLEN', EVENTS) ~= tonumber(ARGV[8])
  or ARGV[10] ~= '' and tonumber(call('ZSCORE', OBJECT_JOBS, ARGV[9]) or '') ~= tonumber(ARGV[10])
then
  return { 'lost' }
end

local fields = { unpack(ARGV, 11) }
if VIEWER ~= '' then
  put(fields, 'owner', '\0' .. VIEWER)
end
if s.status ~= ACTIVE then
  call('UNLINK', LIVE)
end
call('ZREM', OBJECT_JOBS, ARGV[9])
call('ZADD', JOBS, int(NOW_MILLIS), job(ID))
-- Being imported is no use of it.
s.stored, NOW = nil, s.used
save(s, fields)
changed()
return { 'ok' }
