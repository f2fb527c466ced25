-- Pins turns that version 1 has left unpinned.
-- ARGV: the counts of edits and of removals when they were read, a preview for the human turn; then
--   the turns, with their kinds
-- Returns: ok | stale | missing | damaged | cold

local t, word = open_whole('owner')
if not t then
  return { word }
elseif tonumber(ARGV[4]) ~= t.edits or tonumber(ARGV[5]) ~= t.removals then
  return { 'stale' }
end

local fields = { 'marks', '\0' }
for i = 7, #ARGV do
  local turn, field = ARGV[i], nil
  local seq, asks = struct.unpack('>d', turn, #turn - 8), string.byte(turn, 2) == SHARED.TURN_HUMAN
  if asks and t.human == 0 then
    t.human, field = seq, 'question'
    put(fields, 'preview', ARGV[6] == '' and '\0' or ARGV[6])
  elseif not asks and seq == t.lead + 1 then
    t.lead, field = seq, lead_field(seq)
  end
  if field and seq >= t.first then
    call('LSET', TURNS, int(seq - t.last - 1), turn)
  elseif field then
    put(fields, field, turn)
  end
end
if t.incarnation then
  -- The archive's head has the pins too.
  t.revision = t.revision + 1
  schedule('A', t.incarnation, math.min(LAG, t.ttl))
end
call('HSET', HASH, 'state', encode(t), unpack(fields))
return { 'ok' }
