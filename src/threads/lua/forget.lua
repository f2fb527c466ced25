-- Removes what the index and the job queue hold about a thread. ARGV[4] names its job.

local function forget()
  local row = find_row()
  if row then
    local time, names = string.sub(row, 18, 25), string.sub(row, 26)
    call('ZREM', INDEX, 'c' .. string.sub(names, 1, 16) .. ID, entries(time, names))
  end
  call('ZREM', JOBS, ARGV[4])
end

