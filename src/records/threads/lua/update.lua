-- Changes a thread's context or policy.
-- ARGV: stamp, an incarnation in case it needs one, the count of edits that the new context builds
--   on, the new context, the time to live, the cap, the retention, 1 if it asks for a limit, 1 if
--   the retention is only the default one, the new facets, 1 if it asks for a cap or for no
--   archive. All but the first two may be empty.
-- Returns: ok or replayed, description | stale | reused | missing | damaged | cold

local t, bucket = open_whole(BUCKET)
if not t then
  return { bucket }
end
local remembered = recent(t, bucket)
local word = recall(remembered)
if word then
  return { word, describe(t) }
end

local fields = {}
if ARGV[7] ~= '' then
  if tonumber(ARGV[6]) ~= t.edits then
    return { 'stale' }
  end
  t.edits = t.edits + 1
  put(fields, 'context', ARGV[7])
end
if ARGV[13] ~= '' then
  t.names = string.sub(t.names, 1, 16) .. ARGV[13] .. (t.incarnation and string.sub(t.names, -8) or '')
end
local old_cap, old_keeping = t.cap, t.keeping
t.ttl, t.cap = tonumber(ARGV[8]) or t.ttl, tonumber(ARGV[9]) or t.cap
local keep, limits = tonumber(ARGV[10]), ARGV[11] == '1'
t.unlimited = not limits and (t.unlimited or ARGV[8] ~= '' and ARGV[9] ~= '')
if ARGV[12] == '1' then
  keep = t.unlimited and keep or 0
  t.keeping = t.unlimited and t.keeping ~= WHOLE and BY_DEFAULT or t.keeping
elseif keep and keep > 0 and t.keeping ~= WHOLE then
  t.keeping = AS_SET
end
if t.keeping == BY_DEFAULT and (limits or keep == 0) then
  -- A time to live says nothing of how many turns to keep, so it costs none that are there.
  local is_over = t.last - t.oldest + 1 - t.removals > t.cap
  t.keeping, keep = is_over and ARGV[14] ~= '1' and BY_DEFAULT or CAPPED, 0
end
t.keep = keep or t.keep
if t.keep > 0 and not t.incarnation then
  t.incarnation, t.names = ARGV[5], t.names .. ARGV[5] .. struct.pack('>I4', 0)
  t.oldest, t.archived, t.saved, t.backlog = t.first, t.first - 1, t.revision, 0
  call('ZREM', JOBS, job('p'))
elseif ARGV[8] ~= '' and not t.incarnation then
  schedule('p', nil, t.ttl)
end
if t.last > math.min(t.cap, old_cap) and (t.cap ~= old_cap or t.keeping ~= old_keeping) then
  t.past = SHARED.PAST_EDITED
end
apply_cap(t, fields)
remember(t, fields, remembered, 0, 0, 0)
note_edit(t, fields)
save(t, fields)
return { 'ok', describe(t) }
