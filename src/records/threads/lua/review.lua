-- Shortens a thread's life to a ceiling, and lists it under its class. That is no use of it.
-- ARGV: for a cold thread, its stub and the one to take its place. For a hot one, an empty string,
--   the facet of its class, and the ceiling in milliseconds or empty.
-- Returns: ok | stale (it has gone cold, come back or ended since it was read)

-- Has the thread's job come no later than its end.
local function schedule_end(incarnation, life)
  local kind = incarnation and 'A' or 'p'
  local due = call('ZSCORE', incarnation and ARCHIVE_JOBS or JOBS, job(kind, incarnation))
  if not due or tonumber(due) > NOW / 1000 + life + 1 then
    schedule(kind, incarnation, life + 1)
  end
end

if ARGV[4] ~= '' then
  if not call('ZSCORE', INDEX, ARGV[4]) then
    return { 'stale' }
  end
  local old, new = read_row(ARGV[4]), read_row(ARGV[5])
  local listed = { entries(new.time, new.names, true) }
  listed[2] = new.entry
  call('ZREM', INDEX, old.entry, entries(old.time, old.names))
  call('ZADD', INDEX, unpack(listed))
  schedule_end(incarnation_of(new.names), math.max(time_left(new), -1))
  return { 'ok' }
end

local state = call('HGET', HASH, 'state')
if not state then
  return { 'stale' }
end
local t, ceiling = decode(state), tonumber(ARGV[6])
t.names = string.sub(t.names, 1, 16) .. ARGV[5] .. string.sub(t.names, 26)
local excess = ceiling and math.max(t.ttl, t.keep) - ceiling or 0
if excess > 0 then
  t.ttl, t.keep = math.min(t.ttl, ceiling), math.min(t.keep, ceiling)
  if t.incarnation then
    local seconds = struct.unpack('>I4', t.names, #t.names - 3) - math.floor(excess / 1000)
    t.names = string.sub(t.names, 1, -5) .. struct.pack('>I4', math.max(seconds, 0))
  end
end
local time = struct.pack('>d', t.indexed)
call('ZREM', INDEX, entries(time, t.listed))
call('ZADD', INDEX, entries(time, t.names, true))
call('HSET', HASH, 'state', encode(t))
if excess > 0 then
  local life, deadline = call('PTTL', HASH) - excess, int(call('PEXPIRETIME', HASH) - excess)
  for _, key in ipairs({ HASH, TURNS, FILES }) do
    call('PEXPIREAT', key, deadline)
  end
  schedule_end(t.incarnation, math.max(life, -1))
end
return { 'ok' }
