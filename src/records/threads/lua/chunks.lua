-- Adds the chunks that a run does not have yet, and renews its lease.
-- ARGV: the run's id, the first chunk's offset, the most bytes of text, the most bytes in all; then
--   for each chunk the bytes of its text, and the chunk
-- Returns: ok, the next offset | gap, the next offset | taken, the offset | crowded | overdue
--   | ended, run | absent | missing | damaged | cold

local t, word = open('owner')
if not t then
  return { word }
end
local r, refusal = held_run(t, ARGV[4])
local offset = tonumber(ARGV[5])
if refusal or offset > r.count then
  return refusal or { 'gap', r.count }
end

local fields, field, page, at, next_in_page = {}, nil, nil, nil, nil
for i = 8, #ARGV, 2 do
  if field ~= page_field(r, offset) then
    field = page_field(r, offset)
    page, at, next_in_page = call('HGET', HASH, field) or '\0', 2, offset - offset % SHARED.PAGE_CHUNKS
  end
  if offset < r.count then
    local start
    while next_in_page <= offset do
      local _, _, length, after = struct.unpack(CHUNK, page, at)
      start, at, next_in_page = after, after + length, next_in_page + 1
    end
    if string.sub(page, start, at - 1) ~= ARGV[i + 1] then
      return { 'taken', offset }
    end
  else
    local chunk = struct.pack(CHUNK, t.last, tonumber(ARGV[i]), #ARGV[i + 1]) .. ARGV[i + 1]
    r.count, r.pending, r.size, page = r.count + 1, r.pending + ARGV[i], r.size + #chunk, page .. chunk
    if fields[#fields - 1] ~= field then
      put(fields, field, page)
    end
    fields[#fields] = page
  end
  offset = offset + 1
end
if r.pending > tonumber(ARGV[6]) or r.size > tonumber(ARGV[7]) then
  return { 'crowded' }
end

if #fields > 0 and t.followed then
  wake(WAKES, ID)
end
renew_run(t, r, fields)
call('HSET', HASH, unpack(fields))
if call('PTTL', HASH) < r.lease + 30000 then
  save(t, {})
end
return { 'ok', r.count }
