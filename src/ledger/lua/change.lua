-- Notes that a record has changed, for the job that writes it into the ledger.

local function note_change(queue, job, now_millis, at_once)
  if not EPOCH then
    return
  end
  -- The changes of ten seconds are due together, and so come in the order of their ids.
  local due = at_once and now_millis or (math.floor(now_millis / 10000) + 1) * 10000
  -- A job is never put off, and one that is leased gets another score than its token.
  local before = tonumber(call('ZSCORE', queue, job) or '')
  call('ZADD', queue, int(before and math.min(before - 1, due) or due), job)
end

