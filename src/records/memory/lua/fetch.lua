-- Reads memories of one partition.
-- KEYS: format, records
-- Returns: ok, the records; an empty string for one that is gone

local found = {}
for i = 2, #KEYS do
  found[i - 1] = call('GET', KEYS[i]) or ''
end
return { 'ok', found }
