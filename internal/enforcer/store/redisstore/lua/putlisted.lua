-- Stores or removes entries of a list.
--
--   ARGV     The list's capacity. Then for each entry its name, its life in microseconds and its document.
--   reply    How many entries were refused.
local function remove(name)
  call('HDEL', documents, name)
  return call('ZREM', ends, name)
end

-- As many expired entries as one call can add make enough room, and bound the script's time.
for _, name in ipairs(call('ZRANGE', ends, '-inf', digits(now), 'BYSCORE', 'LIMIT', '0', '500')) do remove(name) end

local room, refused = ARGV[1] - call('ZCARD', ends), 0
for i = 2, #ARGV, 3 do
  local name, instant = ARGV[i], now + ARGV[i + 1]
  latest = math.max(latest, instant)
  if instant <= now then
    room = room + remove(name)
  elseif room > 0 or call('HMGET', documents, name)[1] then
    call('HSET', documents, name, ARGV[i + 2])
    room = room - call('ZADD', ends, digits(instant), name)
  else
    refused, overflow = refused + 1, math.max(overflow, instant)
  end
end
call('HSET', documents, '', format('%d %d %d %d', epoch > 0 and epoch or now, math.max(version + 1, now), overflow, latest))
call('EXPIRE', documents, lifetime(latest))
call('EXPIRE', ends, lifetime(latest))
return digits(refused)
