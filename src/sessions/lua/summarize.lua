-- Replaces a session's summary, also after its end.
-- ARGV: the summary
-- Returns: ok or replayed, the stored summary | reused | missing | damaged

local s, refusal, repeated = open_to_write()
if not s then
  return repeated and { 'replayed', call('HGET', RECORD, 'summary') } or refusal
end
commit(s, { 'summary', ARGV[6] }, 0, 0)
return { 'ok', ARGV[6] }
