-- Ends a session. One that has ended already keeps its status.
-- ARGV: the status, 1 if the caller named it, the result or empty
-- Returns: ok or replayed, description | ok, false (its record was lost) | closed, status
--   | reused | missing

local s, refusal, repeated = open_to_write()
if not s and refusal[1] == 'damaged' then
  forget()
  return { 'ok', false }
elseif not s then
  return repeated and { 'replayed', describe(repeated) } or refusal
end
local status = tonumber(ARGV[6])
if s.status == ACTIVE then
  s.status, s.ended = status, store_now()
elseif ARGV[7] == '1' and s.status < EXPIRED and s.status ~= status then
  return { 'closed', s.status }
end

-- With a short history, the record may go as it is saved.
local description, fields = describe(s), {}
if ARGV[8] ~= '' then
  put(fields, 'result', ARGV[8])
  description[4] = ARGV[8]
end
commit(s, fields, 0, 0)
return { 'ok', description }
