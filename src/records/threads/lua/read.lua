-- Reads turns in bounded steps. record.rs describes a turn's bytes.

local RESULT = SHARED.TURN_RESULT
-- A turn's tokens, and the length of its JSON.
local MEASURES, MEASURES_AT = '>I4I4', 4

-- How many turns one LRANGE may take, if all were as large as the largest.
local function stride(t, wanted, room)
  return math.min(wanted, 256, math.floor(math.min(room, 8388608) / (t.largest + 1)) + 1)
end

local function range(t, from, to)
  -- Counted from the end, Redis need not walk the list to reach recent turns.
  return call('LRANGE', TURNS, int(from - t.last - 1), int(to - t.last - 1))
end

-- The pinned turns that come before turn `before`, oldest first.
local function pins(t, before)
  local found = {}
  local function add(seq, field)
    -- One that has been deleted may have no field.
    found[#found + 1] = seq >= t.first and range(t, seq, seq)[1] or call('HGET', HASH, field) or nil
  end
  for seq = 1, math.min(t.lead, before - 1) do
    add(seq, lead_field(seq))
  end
  if t.human > 0 and t.human < before then
    add(t.human, 'question')
  end
  return found
end

-- Up to `count` turns after turn `after`, oldest first: at least one, and then `room` bytes.
local function page(t, after, count, room)
  local turns, from = {}, math.max(t.first, after + 1)
  -- The archive fills the start of the page.
  local to = math.min(t.last, (t.incarnation and math.max(t.oldest, after + 1) or from) + count - 1)
  while from <= to do
    local step = stride(t, to - from + 1, math.max(room, 0))
    for _, turn in ipairs(range(t, from, from + step - 1)) do
      room = room - struct.unpack('>I4', turn, MEASURES_AT + 4)
      if room < 0 and #turns > 0 then
        return turns
      end
      turns[#turns + 1] = turn
    end
    from = from + step
  end
  return turns
end

-- The newest turns back to turn `floor`, newest first, until they pass `budget` tokens by two
-- turns that are no tool results, or pass `room` bytes.
local function tail(t, floor, budget, room)
  local turns, to, count, spent, past = {}, t.last, 0, 0, 0
  while to >= floor do
    local wanted = budget and 8 or 256
    if budget and count > 0 then
      wanted = math.max(3, math.ceil((budget - spent) * count / (spent + 1)) + 2)
    end
    local step = stride(t, math.min(wanted, to - floor + 1), room)
    local read = range(t, to - step + 1, to)
    for i = step, 1, -1 do
      local tokens, size = struct.unpack(MEASURES, read[i], MEASURES_AT)
      count, spent, room = count + 1, spent + tokens, room - size
      turns[count] = read[i]
      if budget and spent > budget and string.byte(read[i], 2) ~= RESULT then
        past = past + 1
      end
      if past == 2 or room < 0 then
        return turns
      end
    end
    to = to - step
  end
  return turns
end

-- The list of segments and what has changed in them, if turns from `seq` on are to be had only there.
local function manifest_for(t, seq)
  return t.incarnation and math.max(seq, t.oldest) < t.first
    and call('HMGET', HASH, 'manifest', 'deleted', 'patched')
end

-- What a history is built from. ARGV[at] is the budget or empty. Then come the bound on bytes, and the
-- turns that the reader has (history/known.rs): a mark, the first and the last; or empty.
-- The read goes a little way under the summary, to find the calls of later results.
local function window(t, at)
  local budget, known = tonumber(ARGV[at]), ARGV[at + 2]
  local wanted = math.max(t.summary - 31, budget and 1 or t.last - t.cap - t.removals + 1)
  local floor, from, through = math.max(t.first, wanted), nil, -1
  if known ~= '' and t.marks and string.find(t.marks, string.sub(known, 1, 8), 2, true) then
    from, through = struct.unpack('>dd', known, 9)
  end
  local turns = tail(t, math.max(floor, through + 1), budget, tonumber(ARGV[at + 1]))
  local start = t.last - #turns + 1
  local follows = start == through + 1
  return {
    encode(t),
    string.sub(t.marks or '', 2, 9),
    follows and 1 or 0,
    t.summary > 0 and call('HGET', HASH, 'summary'),
    t.files == 1
        and call('ZRANGE', FILES, '+inf', '-inf', 'BYSCORE', 'REV', 'LIMIT', '0', 'SHARED.HISTORY_FILES')
      or {},
    pins(t, follows and from or start),
    turns,
    start == floor and not follows and manifest_for(t, wanted),
  }
end

