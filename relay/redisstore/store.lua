-- The operations of store.Store. ARGV[1] names one. A room's keys are its hash
-- and its log.
--
-- At maxmemory, Redis refuses a script only if its first write is of a kind that
-- can take memory. So every operation begins with one, unless it frees memory.

local FORMAT = '1'
local STORED, FENCED, GAP = 0, 1, 2
local NO_EPOCH = '00000000000000000000.00000000000000000000'

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local operation = ARGV[1]

local function digits(n)
  return string.format('%.0f', n)
end

if operation == 'announce' then
  local relays, url, ttl = KEYS[1], ARGV[2], ARGV[3]
  redis.call('ZADD', relays, 'XX', 0, '') -- changes nothing
  redis.call('ZREMRANGEBYSCORE', relays, '-inf', digits(now))
  local listed = redis.call('ZRANGE', relays, 0, -1)
  redis.call('ZADD', relays, digits(now + ttl), url)
  return listed
end

local room, log = KEYS[1], KEYS[2]
local format, epoch, next_serial = unpack(redis.call('HMGET', room, 'format', 'epoch', 'next'))
epoch = epoch or NO_EPOCH

if format and format ~= FORMAT then
  if operation == 'write' then
    return FENCED -- a later version has taken the room; the rest of the batch goes on
  end
  return redis.error_reply('ERR the room is stored in format ' .. format .. ', and this relay reads ' .. FORMAT .. ': upgrade it')
end

if operation == 'lookup' then
  if not format then
    return {}
  end
  local owner, expires, head = unpack(redis.call('HMGET', room, 'owner', 'expires', 'head'))
  return {epoch, owner, digits(math.max(0, expires - now)), head or ''}
end

local new_epoch, owner, ttl, keep = unpack(ARGV, 2, 5)
keep = digits(math.max(keep, redis.call('PTTL', room))) -- a record's life is never shortened

local function lease(serial)
  redis.call('HSET', room, 'format', FORMAT, 'epoch', new_epoch, 'owner', owner, 'expires', digits(now + ttl), 'next', serial)
  redis.call('PEXPIRE', room, keep)
  redis.call('PEXPIRE', log, keep)
end

if operation == 'claim' then
  if epoch ~= ARGV[6] then
    return false
  end
  lease('')
  return redis.call('LRANGE', log, 0, -1)
end

local serial, following, reset, head = unpack(ARGV, 6, 9)
if new_epoch < epoch then
  return FENCED
elseif reset == '1' then
  if #ARGV > 9 then -- it has entries; the note that a room has closed has none
    redis.call('HSET', room, 'format', FORMAT)
  end
  redis.call('DEL', log)
elseif new_epoch ~= epoch or serial ~= next_serial then
  return GAP
end
if head ~= '' then
  redis.call('HSET', room, 'head', head)
end
for i = 10, #ARGV, 1000 do -- Lua's stack holds only a few thousand values
  redis.call('RPUSH', log, unpack(ARGV, i, math.min(i + 999, #ARGV)))
end
lease(following)
return STORED
