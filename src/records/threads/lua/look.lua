-- Reads what a follower needs to know of a thread, and one of its runs. It renews nothing.
-- ARGV: a run's id; or, with that empty, the microsecond from which runs are wanted; or neither, for
--   the current one; the offset of the first chunk that is wanted, or empty; 1 to be woken by writes
-- Returns: ok, state, milliseconds left, the revision of the last edit, the current run, the wanted run
--   or else the last, 1 if it is the wanted one, pages of chunks | cold, stub | missing | damaged

local t, changed = open('changed')
if ARGV[7] == '1' and (t or changed == 'cold') then
  wake(WAKES, '', 90000)
  if t and not t.followed then
    call('HSET', HASH, 'followed', '\0')
  end
end
if not t then
  return { changed, changed == 'cold' and find_row().entry }
end

local current, since = t.run and read_run(t.run, 2), tonumber(ARGV[5])
local r, last = current, nil
if not (current and (current.id == ARGV[4] or current.started == since or ARGV[4] == '' and not since)) then
  r = find_run(t, function(other)
    last = other
    return other.id == ARGV[4] or since and other.started >= since
  end)
end
local pages, room, offset = {}, 262144, tonumber(ARGV[6])
offset = offset and r and (since and r.started ~= since and 0 or offset)
while offset and offset < r.count and room > 0 do
  pages[#pages + 1] = call('HGET', HASH, page_field(r, offset))
  room, offset = room - #pages[#pages], offset - offset % SHARED.PAGE_CHUNKS + SHARED.PAGE_CHUNKS
end
local found = r or last
return {
  'ok', encode(t), call('PTTL', HASH), changed and struct.unpack('>d', changed, 2) or 0, t.run,
  found and '\0' .. write_run(found) or false, r and 1 or 0, pages,
}
