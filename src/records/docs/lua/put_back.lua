-- Puts back what copy.lua has returned. The objects of entries that it replaces have been removed, or
-- are left to the sweep that follows a recovery.

local before, row, is_wanted, copy = open(), find_row(), is_later(), ARGV[6]
if not (is_wanted and (row or copy) or copy and row and not before.facets) then
  return { 'present' }
end
if row then
  before.facets = string.sub(row, 10)
  call('ZREM', INDEX, edition(before, call('HGET', BOOK, 'code')), listings(before))
end
call('UNLINK', BOOK)
if copy then
  set_hash(BOOK, 6, function(_, entry)
    call('ZREM', OBJECT_JOBS, job(object_of(entry)))
  end)
  local b, code = open(), call('HGET', BOOK, 'code')
  for _, entry in ipairs({ code and edition(b, code), listings(b) }) do
    if entry then
      call('ZADD', INDEX, '0', entry)
    end
  end
end
return { 'ok' }
