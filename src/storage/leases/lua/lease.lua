-- What runs and tasks share. A holder has a `deadline`, which each of its writes moves a `lease`
-- ahead. Once that has passed it can write no more, and whoever meets it, or else its job, ends it.

local function has_lapsed(holder, now_millis)
  return holder.deadline <= now_millis
end

-- A replica whose clock is slow does not shorten it.
local function renew(holder, now_millis)
  holder.deadline = math.max(holder.deadline, now_millis + holder.lease)
end

