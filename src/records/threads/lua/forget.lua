-- Removes a thread's keys, and what the index and the job queues hold about it.

local function unlist(row)
  local claim = 'c' .. string.sub(row.names, 1, 16) .. ID
  call('ZREM', INDEX, row.entry, claim, entries(row.time, row.names))
end

-- `removal` is the kind of job that takes its objects. Returns its incarnation, if it has one.
local function forget(removal, t)
  local row = find_row()
  local incarnation = row and incarnation_of(row.names) or t and t.incarnation
  if row then
    unlist(row)
  end
  if incarnation then
    call('ZREM', ARCHIVE_JOBS, job('A', incarnation))
    schedule(removal, incarnation, 0)
  end
  call('ZREM', JOBS, job('p'), job('l'))
  wake(WAKES, ID)
  call('UNLINK', HASH)
  call('UNLINK', TURNS)
  call('UNLINK', FILES)
  return incarnation or false
end

-- Whether a thread's claim is its key, and not the write that made it.
local function has_key(names)
  for at = 17, #names - 8, 9 do
    if string.sub(names, at, at) == 'k' then
      return true
    end
  end
end

-- For a cold thread: drops the claim of the write that made it, once that is no longer remembered.
local function release_claim(row)
  if not has_key(row.names) and NOW > struct.unpack('>d', row.time) + REMEMBER_MICROSECONDS then
    call('ZREM', INDEX, 'c' .. string.sub(row.names, 1, 16) .. ID)
  end
end

