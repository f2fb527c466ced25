-- Gives a memory its embedding, if it is still there.
-- ARGV: the embedding
-- Returns: ok

local m = read()
if m then
  m.embedding = ARGV[5]
  write(m, call('PTTL', RECORD))
end
return { 'ok' }
