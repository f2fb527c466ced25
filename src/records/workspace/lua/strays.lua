-- Finds the objects that no pointer names, and that no job or upload is about.
-- ARGV: objects' subjects
-- Returns: ok, those | torn

local s, used, strays = open('owner'), {}, {}
if not s and entry_by_id('I') or s and s.status == ACTIVE and unusable(s) then
  return { 'torn' }
end
for _, field in ipairs(call('HKEYS', LIVE)) do
  if string.sub(field, 1, 2) == 'a:' then
    used[subject_of(call('HGET', LIVE, field))] = true
  end
end
for i = 6, #ARGV do
  local subject = ARGV[i]
  local is_known = used[subject] or call('ZSCORE', OBJECT_JOBS, discard_job(subject))
    or call('ZSCORE', OBJECT_JOBS, clear_job((struct.unpack('>I4', subject, 7))))
  strays[#strays + 1] = not is_known and subject or nil
end
return { 'ok', strays }
