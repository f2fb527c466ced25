-- Helps to copy a record into a list of strings, and back.
--
-- A script that copies one out returns: ok, a new epoch, the millisecond at which it ends or 0, its
--   owner's hash, the list, which is empty if it is gone | torn (Redis has lost a part of it)
-- One that puts it back takes, as its last arguments: the list, the recovery's era, the copy's epoch.
--   It returns: ok | present

-- Adds the number of a hash's fields, and their names and values.
local function add_hash(list, key, except)
  local start = #list + 1
  list[start] = ''
  for _, field in ipairs(call('HKEYS', key)) do
    if field ~= except then
      put(list, field, call('HGET', key, field))
    end
  end
  list[start] = int((#list - start) / 2)
end

-- Takes what `add_hash` has added from ARGV[at] on, and returns where it ends.
local function set_hash(key, at, each)
  local last = at + 2 * ARGV[at]
  call('UNLINK', key)
  for i = at + 1, last, 2 do
    call('HSET', key, ARGV[i], ARGV[i + 1])
    if each then
      each(ARGV[i], ARGV[i + 1])
    end
  end
  return last + 1
end

-- Takes the last two arguments, and says whether the copy is later than all that the partition has.
local function is_later()
  local epoch, era = tonumber(table.remove(ARGV)), table.remove(ARGV)
  local base = ERA == era and string.match(RECOVERY, '^ (%d+)$')
  return base and epoch > tonumber(base)
end

