-- Finds the commands of the other scripts that this user may not run. One of those would fail in
-- the middle of a write.
-- KEYS: format
-- Returns: ok, commands

-- Each with as many arguments as it needs after its key.
local COMMANDS = {
  EXISTS = 0, GET = 0, HDEL = 1, HGET = 1, HKEYS = 0, HMGET = 1, HSET = 2, LINDEX = 1, LLEN = 0,
  LRANGE = 2, LSET = 2, LTRIM = 2, PEXPIRE = 1, PEXPIREAT = 1, PEXPIRETIME = 0, PTTL = 0, RPUSH = 1,
  SCAN = 0, SET = 1, UNLINK = 0, XADD = 3, ZADD = 2, ZCOUNT = 2, ZLEXCOUNT = 2, ZRANGE = 2,
  ZREM = 1, ZREMRANGEBYSCORE = 2, ZSCORE = 1,
}

local denied = {}
-- Some managed services cannot be asked.
for command, count in pairs(redis.acl_check_cmd and COMMANDS or {}) do
  if not redis.acl_check_cmd(command, KEYS[1], unpack({ '0', '0', '0' }, 1, count)) then
    denied[#denied + 1] = command
  end
end
return { 'ok', denied }
