-- Puts back what copy.lua has returned. The objects of pointers that it replaces have been removed, or
-- are left to the sweep that follows a recovery.

local row, is_wanted, copy = entry_by_id('I'), is_later(), ARGV[6]
local was = row and open('owner')
local is_torn = row and (not was or not logged(was) or was.status == ACTIVE and unusable(was))
if not (is_wanted and (row or copy) or copy and is_torn) then
  return { 'present' }
end
if row then
  reindex(entries(decode(string.sub(row, 8))), {})
end
call('ZREM', INDEX, entry_by_id('E') or '')
for _, key in ipairs({ RECORD, EVENTS, LIVE, NAMES }) do
  call('UNLINK', key)
end
if not copy then
  call('ZREM', JOBS, job(ID))
  return { 'ok' }
end

local events = set_hash(LIVE, set_hash(RECORD, 6), function(field, pointer)
  if string.sub(field, 1, 2) == 'a:' then
    call('ZADD', NAMES, '0', string.sub(field, 3))
    call('HDEL', UPLOADS, subject_of(pointer))
    call('ZREM', OBJECT_JOBS, discard_job(subject_of(pointer)))
  end
end)
for i = #ARGV, events, -1 do
  call('RPUSH', EVENTS, ARGV[i])
end
local s = decode(call('HGET', RECORD, 'counters'))
local claim = string.sub(s.names, 1, 16)
call('ZREM', INDEX, 'c' .. claim .. (holder(INDEX, claim) or ''))
if s.status == ACTIVE and NOW_MILLIS > s.deadline + s.ttl then
  s.status, s.ended = EXPIRED, s.deadline + s.ttl
  tear_down(s)
  changed()
elseif s.status == ACTIVE then
  call('ZREM', OBJECT_JOBS, clear_job(s.life))
end
call('ZADD', JOBS, int(NOW_MILLIS), job(ID))
-- A live one gets its whole time again, but that is no use of it.
s.stored, NOW = nil, s.used
save(s, {})
return { 'ok' }
