-- Gives a partition an epoch that no earlier state of it has.
-- ARGV: the time in microseconds
-- Returns: ok, the epoch | unmarked

if not EPOCH then
  return { 'unmarked' }
end
return { 'ok', advance(tonumber(ARGV[1])) }
