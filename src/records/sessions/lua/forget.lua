-- Removes all that is left of a session whose record is gone.

local function forget()
  local row = entry_by_id('I')
  if row then
    local s = decode(string.sub(row, 8))
    tear_down(s)
    reindex(entries(s), {})
    changed(true)
  end
  call('UNLINK', EVENTS)
  call('ZREM', JOBS, job(ID))
end

