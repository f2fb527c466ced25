-- Gives a memory a body that names its successor. It lets go of its content, which can then be stored anew.
-- ARGV: its new claim, the body
-- Returns: ok | missing

local m = read()
if not m or VIEWER ~= '' and m.owner ~= VIEWER then
  return { 'missing' }
end
m.body, m.embedding = ARGV[6], ''
save(m, ARGV[5], m.ends > 0 and math.max(call('PTTL', RECORD), 1) or nil)
changed()
return { 'ok' }
