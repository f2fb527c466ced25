-- Changes a thread's context, time to live or cap.
-- ARGV: stamp, job, the count of edits that the new context builds on, the new context, the time
--   to live, the cap; each of the last four may be empty
-- Returns: ok or replayed, description | stale | reused | missing | damaged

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
if ARGV[8] ~= '' then
  t.ttl = tonumber(ARGV[8])
  call('ZADD', JOBS, int(math.floor(NOW / 1000) + t.ttl), ARGV[5])
end
t.cap = tonumber(ARGV[9]) or t.cap
trim(t, fields)
remember(t, fields, remembered, 0, 0, 0)
save(t, fields)
return { 'ok', describe(t) }
