-- Runs every command of the store's scripts on two scratch keys, and names those
-- that the user's ACL forbids. It starts with DEL, which lets it run at maxmemory.

local a, b = KEYS[1], KEYS[2]
local commands = {
  {'del', a, b},
  {'time'},
  {'hset', a, 'field', 1},
  {'hmget', a, 'field'},
  {'rpush', b, 1},
  {'lrange', b, 0, -1},
  {'pttl', a},
  {'pexpire', a, 0},
  {'pexpire', b, 0},
  {'zadd', a, 'XX', 0, 1},
  {'zrange', a, 0, -1},
  {'zremrangebyscore', a, 0, 0},
}

local forbidden, seen = {}, {}
for _, command in ipairs(commands) do
  local reply = redis.pcall(unpack(command))
  local failure = type(reply) == 'table' and reply.err
  if failure and (failure:find("can't run") or failure:find('no permissions to run')) then
    if not seen[command[1]] then
      table.insert(forbidden, '+' .. command[1])
    end
    seen[command[1]] = true
  elseif failure and #forbidden == 0 then
    return reply
  end
end
if #forbidden > 0 then
  return redis.error_reply("NOPERM the user's ACL lacks " .. table.concat(forbidden, ' '))
end
return 1
