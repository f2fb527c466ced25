-- The job that ends a thread's index entries. If the thread was renewed, it comes back later.
-- ARGV: the token of its lease
-- Returns: ok | stale

if tonumber(call('ZSCORE', JOBS, job('p')) or '') ~= tonumber(ARGV[4]) then
  return { 'stale' }
end
local life = -2
for _, key in ipairs({ HASH, TURNS, FILES }) do
  life = math.max(life, call('PTTL', key))
end
if life == -2 then
  forget('X')
else
  -- At -1, someone has taken the deadline away; the next use restores it.
  schedule('p', nil, life < 0 and 3600000 or life + 1)
end
return { 'ok' }
