-- Sets or deletes one value of a live session's state.
-- ARGV: the key, the expected version, the value or empty to delete, the most keys, the most bytes,
--   1 if the value is computed
-- Returns: ok, version | replayed, version, and for a computed write its value or false
--   | conflict, version | absent | full | ended, status | reused | missing | damaged

local is_computed = ARGV[11] == '1'
local s, refusal, repeated = open_to_write()
if repeated and is_computed then
  refusal[3] = result_of(refusal[3])
end
refusal = refusal or unusable(s)
if refusal then
  return refusal
end
local field, value = 'v:' .. ARGV[6], ARGV[8]
local old = call('HGET', LIVE, field)
local version = version_of(old)
refusal = unexpected(ARGV[7], version)
if refusal then
  return refusal
end
if old then
  s.values, s.value_bytes = s.values - 1, s.value_bytes - #old
end

if value == '' then
  if not old then
    return { 'absent' }
  end
  s.floor = math.max(s.floor, version)
  call('HDEL', LIVE, field)
else
  version = next_version(s, version)
  local entry = struct.pack('>Bd', 0, version) .. value
  s.values, s.value_bytes = s.values + 1, s.value_bytes + #entry
  if s.values > tonumber(ARGV[9]) or s.value_bytes > tonumber(ARGV[10]) then
    return { 'full' }
  end
  call('HSET', LIVE, field, entry)
end
commit(s, {}, version, keep_result(is_computed and value))
return { 'ok', version }
