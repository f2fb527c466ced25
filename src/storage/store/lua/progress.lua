-- Notes how far a partition's recovery has come, or ends it.
-- ARGV: its era, and what then follows that in the marker
-- Returns: ok | stale

if ERA ~= ARGV[1] or RECOVERY == '' then
  return { 'stale' }
end
call('SET', KEYS[1], string.sub(MARKER, 1, -#RECOVERY - 1) .. ARGV[2])
return { 'ok' }
