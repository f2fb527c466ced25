-- Removes a memory, also one that cannot be read.
-- KEYS: the receipt
-- ARGV: a stamp if the caller may repeat it
-- Returns: ok | project, the hash to call again with | foreign | missing

local RECEIPT, proof = KEYS[7], '\0' .. ARGV[5] .. string.sub(VIEWER, 1, 9)
local row, life = find_row(), call('PTTL', RECORD)
if not row or life == -2 then
  return { ARGV[5] ~= '' and call('GET', RECEIPT) == proof and 'ok' or 'missing' }
end
local readable, m = pcall(read)
if VIEWER ~= '' and (user_in(row) ~= string.sub(VIEWER, 2, 9) or readable and m.owner ~= VIEWER) then
  return { is_shared(row) and 'foreign' or 'missing' }
end
if project_in(row) ~= PROJECT then
  return { 'project', project_in(row) }
end
forget()
changed(true)
if ARGV[5] ~= '' then
  call('SET', RECEIPT, proof, 'PX', int(life > 0 and math.min(life, REMEMBER_MILLIS) or REMEMBER_MILLIS))
end
return { 'ok' }
