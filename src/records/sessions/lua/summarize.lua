-- Replaces a session's summary, also after its end.
-- ARGV: the summary, its two facets
-- Returns: ok or replayed, the stored summary | reused | missing | damaged

local s, refusal, repeated = open_to_write()
if not s then
  return repeated and { 'replayed', call('HGET', RECORD, 'summary') } or refusal
end
local kept = s.summarized > 0 and string.sub(s.names, 1, -19) or s.names
s.names, s.summarized = kept .. ARGV[7], math.max(NOW, s.summarized + 1)
call('HDEL', RECORD, 'embedding')
commit(s, { 'summary', ARGV[6] }, 0, 0)
return { 'ok', ARGV[6] }
