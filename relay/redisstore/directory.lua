-- The operations of store.Directory, on one game's list. ARGV[1] names one. The keys
-- are the rooms' names in order, the same names by when they lapse, and their data.

local names, lapses, data = KEYS[1], KEYS[2], KEYS[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function digits(n)
  return string.format('%.0f', n)
end

local function remove(...)
  redis.call('ZREM', names, ...)
  redis.call('ZREM', lapses, ...)
  redis.call('HDEL', data, ...)
end

local function remove_lapsed()
  while true do
    -- Lua's stack holds only a few thousand values.
    local lapsed = redis.call('ZRANGEBYSCORE', lapses, '-inf', digits(now), 'LIMIT', 0, 1000)
    if #lapsed == 0 then
      return
    end
    remove(unpack(lapsed))
  end
end

if ARGV[1] == 'list' then
  remove_lapsed()
  local page = {}
  for _, room in ipairs(redis.call('ZRANGEBYLEX', names, '(' .. ARGV[2], '+', 'LIMIT', 0, ARGV[3])) do
    table.insert(page, room)
    table.insert(page, redis.call('HMGET', data, room)[1] or '')
  end
  return page
end

local ttl = ARGV[2]
for i = 3, #ARGV, 2 do
  local room, listing = ARGV[i], ARGV[i + 1]
  if listing == '' then
    remove(room)
  else
    redis.call('ZADD', names, 0, room)
    redis.call('ZADD', lapses, digits(now + ttl), room)
    redis.call('HSET', data, room, listing)
  end
end
remove_lapsed()
local keep = digits(math.max(ttl, redis.call('PTTL', names)))
for _, key in ipairs(KEYS) do
  redis.call('PEXPIRE', key, keep)
end
return 1
