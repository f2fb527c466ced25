-- Removes what the index and the job queue hold about a thread.

local function forget(job)
  local row = find_row()
  if row then
    local time, names = string.sub(row, 18, 25), string.sub(row, 26)
    call('ZREM', INDEX, 'c' .. string.sub(names, 1, 16) .. ID, entries(time, names))
  end
  call('ZREM', JOBS, job)
end

