-- Puts back what copy.lua has returned.
-- Returns also: project, the hash to call again with

local row, is_wanted, copy = find_row(), is_later(), ARGV[5]
if not (is_wanted and (row or copy) or copy and row and call('EXISTS', RECORD) == 0) then
  return { 'present' }
elseif project_in(copy or row) ~= PROJECT then
  return { 'project', project_in(copy or row) }
elseif not copy then
  forget()
  return { 'ok' }
end

local held = holder(INDEX, claim_in(copy))
if held then
  call('ZREM', INDEX, 'c' .. claim_in(copy) .. held)
end
local m = {
  time = struct.unpack('>d', copy, 10), ends = tonumber(ARGV[6]), shared = is_shared(copy) and 1 or 0,
  owner = ARGV[7], tags = ARGV[8], embedding = '', body = ARGV[9],
}
save(m, claim_in(copy), m.ends > 0 and math.max(m.ends - NOW_MILLIS, 1) or nil)
return { 'ok' }
