-- Adds turns and applies the cap. record.rs describes a turn's bytes.

local HUMAN, SYSTEM = SHARED.TURN_HUMAN, SHARED.TURN_SYSTEM
local REASONING, OUTPUT = SHARED.TURN_REASONING, SHARED.TURN_OUTPUT
local TRAILER = '>dB'

-- The tombstones in the list of a thread that is not archived. It has no backlog, and keeps them there.
local function holes(t)
  return t.incarnation and 0 or t.backlog
end

local function is_tombstone(index)
  return string.byte(call('LINDEX', TURNS, int(index)), 2) == SHARED.TURN_TOMBSTONE
end

-- The turns that count against the cap.
local function counted(t)
  return t.last - t.first + 1 - (t.keeping == WHOLE and not t.incarnation and t.removals or holes(t))
end

local function room_left(t)
  local kept = t.keeping == CAPPED and math.max(t.last - t.oldest + 1 - t.removals, 0)
  return math.max(t.cap - (kept or t.incarnation and 0 or counted(t)), 0)
end

-- Drops what is past the cap and needs no archiving, moving pinned turns into `fields`. Returns how
-- many turns are lost.
local function trim(t, fields)
  local excess = counted(t) - t.cap
  if t.incarnation then
    excess = math.min(excess, t.archived - t.first + 1)
  end
  if excess <= 0 then
    return 0
  end
  local lost, passed = excess, 0
  while holes(t) > 0 and passed < excess do
    if is_tombstone(passed) then
      t.backlog, excess = t.backlog - 1, excess + 1
    end
    passed = passed + 1
  end
  local first = t.first + excess
  for seq = t.first, math.min(t.lead, first - 1) do
    put(fields, lead_field(seq), call('LINDEX', TURNS, int(seq - t.first)))
    lost = lost - 1
  end
  if t.human >= t.first and t.human < first then
    put(fields, 'question', call('LINDEX', TURNS, int(t.human - t.first)))
    lost = lost - 1
  end
  call('LTRIM', TURNS, int(excess), '-1')
  if t.files == 1 then
    call('ZREMRANGEBYSCORE', FILES, '-inf', int(first * SHARED.FILE_PLACES - 1))
    t.files = call('EXISTS', FILES)
  end
  t.first = first
  return t.incarnation and 0 or math.max(lost, 0)
end

-- As `trim`, after a write. A thread that is CAPPED also drops turns that only its archive has, and
-- the archive itself once it has no others.
local function apply_cap(t, fields)
  local lost = 0
  if t.keeping == CAPPED then
    -- Where the archive's tombstones are is not known, so it keeps enough until the list has a full cap.
    local most, gaps = math.min(t.removals, SHARED.MOST_HOLES), 0
    local oldest = math.min(math.max(t.oldest, t.last - t.cap + 1 - most), t.first)
    if most > 0 and (oldest == t.first or t.last - t.first + 1 >= t.cap) then
      for index = 0, t.last - t.first do
        gaps = gaps + (gaps < most and is_tombstone(index) and 1 or 0)
      end
      oldest = t.last - t.first + 1 - gaps >= t.cap and t.first or oldest
    end
    lost = math.max(oldest - math.max(t.oldest, t.lead + 1), 0)
      - (t.human >= t.oldest and t.human < oldest and 1 or 0)
    t.oldest = oldest
    if oldest == t.first then
      call('HDEL', HASH, 'manifest', 'deleted', 'patched')
      call('ZREM', ARCHIVE_JOBS, job('A', t.incarnation))
      schedule('R', t.incarnation, 0)
      schedule('p', nil, t.ttl)
      t.keeping, t.incarnation, t.names, t.backlog = AS_SET, false, string.sub(t.names, 1, -9), gaps
    else
      return lost
    end
  end
  return lost + trim(t, fields)
end

-- The reply for the caller if the thread cannot take the batch that starts at ARGV[at]. With
-- `whole`, no turn may be dropped for it, or for `more` turns after it.
local function no_room(t, at, whole, more)
  if t.incarnation then
    return (t.last - t.archived >= 10000 or t.backlog >= 33554432) and { 'backlog' }
  end
  return whole and counted(t) + tonumber(ARGV[at + 2]) + (more or 0) > t.cap and { 'full' }
end

-- Takes the batch that starts at ARGV[at]: a random number, a preview, the number of turns, the turns,
-- and then pairs of a rank and a path. Returns how many turns are lost.
local function push(t, fields, at)
  local preview, count = ARGV[at + 1], tonumber(ARGV[at + 2])
  -- A mark builds on the one before, since a call may be sent again to a store that has gone back.
  local marks = t.marks or '\0'
  local mark = (ARGV[at] + (#marks > 1 and struct.unpack('>d', marks, 2) or t.indexed)) % 2 ^ 52
  t.marks = struct.pack('>Bd', 0, mark) .. string.sub(marks, 2, 121)
  put(fields, 'marks', t.marks)
  local before, question, records = t.last, t.human, {}
  local edited = t.past == SHARED.PAST_EDITED or t.past ~= SHARED.PAST_INTACT and t.summary + t.removals > 0
  for i = 1, count do
    local turn, seq = ARGV[at + 2 + i], before + i
    local kind = string.byte(turn, 2)
    if kind == HUMAN then
      t.human = seq
    elseif kind == SYSTEM and seq == t.lead + 1 and seq <= SHARED.MOST_LEADING then
      t.lead = seq
    end
    local follows = kind == OUTPUT and t.reasoned or 0
    t.reasoned = kind == REASONING and 1 or follows
    t.largest = math.max(t.largest, #turn)
    t.backlog = t.backlog + (t.incarnation and #turn or 0)
    records[i] = turn .. struct.pack(TRAILER, seq, follows + (edited and i == 1 and SHARED.FOLLOWS_EDIT or 0))
  end
  if count > 0 then
    call('RPUSH', TURNS, unpack(records))
    t.last, t.past = before + count, SHARED.PAST_INTACT
  end
  for i = at + 3 + count, #ARGV, 2 do
    call('ZADD', FILES, int(before * SHARED.FILE_PLACES + tonumber(ARGV[i])), ARGV[i + 1])
    t.files = 1
  end
  if preview ~= '' and (t.human == 0 or t.human ~= question) then
    put(fields, 'preview', preview)
  end
  local released = 0
  if t.human ~= question and question > 0 and question < t.first then
    released = call('HDEL', HASH, 'question')
    released = t.incarnation and question >= t.oldest and 0 or released
  end
  return released + apply_cap(t, fields)
end

