-- Finds the objects that no entry points at, and that no job or write is about.
-- ARGV: objects' ids
-- Returns: ok, those | torn

local b, used, strays = open(), {}, {}
if not b.facets and find_row() then
  return { 'torn' }
end
for _, field in ipairs(call('HKEYS', BOOK)) do
  used[object_of(call('HGET', BOOK, field))] = true
end
for i = 6, #ARGV do
  strays[#strays + 1] = not (used[ARGV[i]] or call('ZSCORE', OBJECT_JOBS, job(ARGV[i]))) and ARGV[i] or nil
end
return { 'ok', strays }
