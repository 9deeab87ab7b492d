-- A key's history of one month is a hash, whose name is that of the month's index, a colon and the key.
-- The index is a sorted set of the keys. A day has up to three fields: "07" holds the requests of
-- the 7th, "07c" by how much their cost is more than that, and "07d" the denials. So the usual
-- request takes one command.

local function enter(hash, index, life)
  named('EXPIRE', hash, life)
  named('ZADD', index, '0', string.sub(hash, #index + 2))
  named('EXPIRE', index, life)
end

-- enterOrUndo follows the increment that has made a field. If it fails, that increment is undone.
local function enterOrUndo(hash, index, field, expires)
  local ok, err = pcall(enter, hash, index, lifetime(expires))
  if ok then return end
  call('HDEL', hash, field)
  error(err)
end

local function increment(hash, index, field, amount, expires)
  if named('HINCRBY', hash, field, digits(amount)) == amount then enterOrUndo(hash, index, field, expires) end
end

local function record(hash, index, day, expires, requests, cost, denied)
  if requests ~= 0 then increment(hash, index, day, requests, expires) end
  if cost ~= requests then increment(hash, index, day .. 'c', cost - requests, expires) end
  if denied ~= 0 then increment(hash, index, day .. 'd', denied, expires) end
end

