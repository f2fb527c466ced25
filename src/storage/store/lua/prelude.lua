-- Opens every script. KEYS[1] is the marker of the script's partition, and the last argument is a
-- guard that store/epoch.rs adds: empty, or the least epoch and the era that it vouches for.
-- Any script may answer: format | behind | recovering, the marker
-- Stored values are bytes: scripts never decode JSON, and never order strings with `<`, which
-- follows the server's locale. store/shared.rs has the numbers under SHARED.

local call = redis.call
local REMEMBER_MILLIS, REMEMBER_MICROSECONDS = SHARED.REMEMBER_MILLIS, SHARED.REMEMBER_MILLIS * 1000

local MARKER, GUARD = call('GET', KEYS[1]) or '', table.remove(ARGV)
local EPOCH, ERA, RECOVERY = string.match(MARKER, '^%z2 %d+ (%d+) (%d+)(.*)')
if not EPOCH and MARKER ~= '' and not string.find(MARKER, '^%z[12] ') then
  return { 'format' }
elseif GUARD ~= '' then
  local least, vouched = struct.unpack('>dd', GUARD)
  if tonumber(EPOCH or 0) < least then
    return { 'behind' }
  elseif EPOCH and RECOVERY ~= '' and vouched >= 0 and vouched ~= tonumber(ERA) then
    return { 'recovering', MARKER }
  end
end

-- A whole number as digits. Left to itself, Lua may write a large one with an exponent.
local function int(number)
  return string.format('%d', number)
end

-- Adds a field and its value to a list for HSET.
local function put(fields, name, value)
  fields[#fields + 1] = name
  fields[#fields + 1] = value
end

-- Notes that a record has changed, for the job that writes it into the ledger.
local function note_change(queue, job, now_millis, at_once)
  if not EPOCH then
    return
  end
  -- The changes of ten seconds are due together, and so come in the order of their ids.
  local due = at_once and now_millis or (math.floor(now_millis / 10000) + 1) * 10000
  -- A job is never put off, and one that is leased gets another score than its token.
  local before = tonumber(call('ZSCORE', queue, job) or '')
  call('ZADD', queue, int(before and math.min(before - 1, due) or due), job)
end

-- Tells those who wait for a record to read it. Nothing is written unless the stream is there, or
-- `life` says for how many milliseconds it has to be.
local function wake(stream, subject, life)
  if life and call('PTTL', stream) < life then
    call('XADD', stream, 'MAXLEN', '~', 'SHARED.MOST_WAKES', '*', 't', subject)
    call('PEXPIRE', stream, int(life * 4 / 3))
  elseif subject ~= '' then
    call('XADD', stream, 'NOMKSTREAM', 'MAXLEN', '~', 'SHARED.MOST_WAKES', '*', 't', subject)
  end
end

