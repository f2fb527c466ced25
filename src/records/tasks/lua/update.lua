-- Changes a task that has not ended. With its token, that renews the lease.
-- ARGV: the token's digest or empty, the expected revision or empty, the new status or empty, 1 to ask
--   for a cancel, 1 if a result is about to be written to object storage; then names and values of fields
-- Returns: ok, description | ended, description | overdue | foreign | stale | missing

local TOKEN, EXPECTED, CANCEL, SPILLS = ARGV[5], tonumber(ARGV[6]), tonumber(ARGV[8]), ARGV[9] == '1'

local t = open()
local refusal = not t and { 'missing' }
  or TOKEN ~= '' and TOKEN ~= t.token and { 'foreign' }
  or not is_live(t) and { 'ended', describe('outcome') }
  or has_lapsed(t, NOW_MILLIS) and { 'overdue' }
  or EXPECTED and EXPECTED ~= t.revision and { 'stale' }
if refusal then
  return refusal
end

local status, fields = tonumber(ARGV[7]) or t.status, {}
for i = 10, #ARGV, 2 do
  if call('HGET', HASH, ARGV[i]) ~= ARGV[i + 1] then
    put(fields, ARGV[i], ARGV[i + 1])
  end
end
if TOKEN ~= '' then
  renew(t, NOW_MILLIS)
end
if SPILLS or t.spilled == 1 and status == SHARED.TASK_COMPLETED then
  t.spilled = 1
  call('ZADD', OBJECT_JOBS, int(math.max(t.expires, SPILLS and NOW_MILLIS + UPLOAD_MILLIS or 0)), OBJECT_JOB)
end
if #fields > 0 or status ~= t.status or CANCEL > t.cancel then
  t.cancel = math.max(t.cancel, CANCEL)
  save(t, status, fields)
else
  call('HSET', HASH, 'state', encode(t))
end
return { 'ok', describe('outcome') }
