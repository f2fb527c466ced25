-- Stops the current run if its lease is over, or if it is the one to cancel. It then takes no more
-- writes, so that its text can be read and stored. Whoever meets it in that state does so.
-- ARGV: the id of a run to cancel, or empty
-- Returns: ok, run | idle (there is nothing to stop) | missing | damaged | cold

local t, word = open('owner')
if not t then
  return { word }
end
local r = t.run and read_run(t.run, 2)
if r and r.status == RUNNING and (has_lapsed(r, NOW_MILLIS) or r.id == ARGV[4]) then
  r.status = has_lapsed(r, NOW_MILLIS) and SHARED.RUN_LAPSED or SHARED.RUN_CANCELLED
  call('HSET', HASH, 'run', '\0' .. write_run(r))
  schedule('l', nil, 1000)
end
return r and r.status ~= RUNNING and { 'ok', '\0' .. write_run(r) } or { 'idle' }
