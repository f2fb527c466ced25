-- Puts less in the place of a session's summary, or removes it.
-- ARGV: what is left of it, or empty
-- Returns: ok or replayed | reused | missing | damaged

local s, refusal, repeated = open_to_write()
if not s or s.summarized == 0 then
  return s and { 'ok' } or repeated and { 'replayed' } or refusal
end
call('HDEL', RECORD, 'embedding', 'summary')
if ARGV[6] == '' then
  s.names, s.summarized = string.sub(s.names, 1, -19), 0
  commit(s, {}, 0, 0)
else
  -- By this, a search knows that it has changed.
  s.summarized = s.summarized + 1
  commit(s, { 'summary', ARGV[6] }, 0, 0)
end
return { 'ok' }
