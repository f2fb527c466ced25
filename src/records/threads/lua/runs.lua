-- A thread's runs, as runs/record.rs describes them. The field `run` has the current one and `ended`
-- those that can still be read, oldest first. Their chunks are in fields too, and so go with the thread.

local RUN, RUN_SIZE, CHUNK = '>Bdddddddddd', 97, '>dI4I4'
local RUNNING, NOW_MILLIS = SHARED.RUN_RUNNING, math.floor(NOW / 1000)

local function read_run(bytes, at)
  local status, deadline, started, lease, count, covered, pending, size, start_seq, end_seq,
    answer_seq = struct.unpack(RUN, bytes, at + 16)
  return {
    id = string.sub(bytes, at, at + 15), status = status, deadline = deadline, started = started,
    lease = lease, count = count, covered = covered, pending = pending, size = size,
    start_seq = start_seq, end_seq = end_seq, answer_seq = answer_seq,
  }
end

-- Without a codec byte.
local function write_run(r)
  return r.id .. struct.pack(RUN, r.status, r.deadline, r.started, r.lease, r.count, r.covered,
    r.pending, r.size, r.start_seq, r.end_seq, r.answer_seq)
end

local function page_field(r, offset)
  return 'c' .. r.id .. int(math.floor(offset / SHARED.PAGE_CHUNKS))
end

local function ended_runs()
  local runs, bytes = {}, call('HGET', HASH, 'ended') or ''
  for at = 2, #bytes, RUN_SIZE do
    runs[#runs + 1] = read_run(bytes, at)
  end
  return runs
end

-- Stores those of the ended `runs` for which `stays` holds, and removes the others' chunks.
local function keep_runs(runs, stays)
  local kept = { '\0' }
  for i, r in ipairs(runs) do
    if r.deadline > NOW_MILLIS and stays(r, i) then
      kept[#kept + 1] = write_run(r)
    else
      for offset = 0, r.count - 1, SHARED.PAGE_CHUNKS do
        call('HDEL', HASH, page_field(r, offset))
      end
    end
  end
  if #kept > 1 then
    call('HSET', HASH, 'ended', table.concat(kept))
  else
    call('HDEL', HASH, 'ended')
  end
end

-- The oldest run that `matches`.
local function find_run(t, matches)
  for _, r in ipairs(ended_runs()) do
    if r.deadline > NOW_MILLIS and matches(r) then
      return r
    end
  end
  local r = t.run and read_run(t.run, 2)
  return r and matches(r) and r
end

-- For the current run: it takes no more writes, and has to be settled.
local function is_overdue(r)
  return r.status ~= RUNNING or has_lapsed(r, NOW_MILLIS)
end

-- The run with this id if it may write. Otherwise nil and the reply: overdue | ended, run | absent
local function held_run(t, id)
  local r = t.run and read_run(t.run, 2)
  if r and r.id == id and is_overdue(r) then
    return nil, { 'overdue' }
  elseif r and r.id == id then
    return r
  end
  r = find_run(t, function(other) return other.id == id end)
  return nil, r and { 'ended', '\0' .. write_run(r) } or { 'absent' }
end

local function renew_run(t, r, fields)
  renew(r, NOW_MILLIS)
  t.run = '\0' .. write_run(r)
  put(fields, 'run', t.run)
end

