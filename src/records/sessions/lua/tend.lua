-- A session's one job. It writes down an end that no script saw, drops the remembered writes once
-- they are old, and at last removes the index entries. Until then it moves itself on.
-- ARGV: the token of its lease
-- Returns: ok, the owner if it still has a record, for how long its next job may be away | stale

if tonumber(call('ZSCORE', JOBS, job(ID)) or '') ~= tonumber(ARGV[6]) then
  return { 'stale' }
end
local s, owner = open('owner')
if s and s.status ~= decode(s.stored).status then
  save(s, {})
  changed()
elseif s and s.status == ACTIVE and s.used > s.wrote then
  -- Reads have renewed it.
  changed()
end

local wait = call('PTTL', RECORD)
if not s or wait == -2 then
  wait = call('PTTL', LIVE)
elseif s.status == ACTIVE then
  wait = math.max(s.deadline - store_now(), 0)
elseif NOW - s.wrote < REMEMBER_MICROSECONDS then
  wait = math.min(wait, REMEMBER_MILLIS)
else
  local buckets = {}
  for i = 1, 64 do
    buckets[i] = 'r' .. int(i - 1)
  end
  call('HDEL', RECORD, unpack(buckets))
end
if wait ~= -2 then
  -- At -1, someone has taken the deadline away.
  call('ZADD', JOBS, int(NOW_MILLIS + (wait < 0 and 3600000 or wait + 1)), job(ID))
  if s then
    return { 'ok', owner or '\0', call('PTTL', RECORD) + s.ttl + 1000 }
  end
  return { 'ok' }
end

forget()
return { 'ok' }
