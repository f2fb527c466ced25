-- Replaces a session's context by one with the same facets, also after its end.
-- ARGV: the context
-- Returns: ok or replayed | reused | missing | damaged

local s, refusal = open_to_write()
if not s then
  return refusal
end
commit(s, { 'context', ARGV[6] }, 0, 0)
return { 'ok' }
