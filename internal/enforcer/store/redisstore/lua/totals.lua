-- Adds tallies to the totals of policies, and returns the totals.
--
--   KEYS     A hash for each policy: "epoch", "last" (the last request), the counts, and for each
--            replica "w:<name>", which holds its last sequence number and when that came.
--   ARGV[1]  A JSON array with a tally for each key. Numbers are strings, to keep their digits.
--   reply    A JSON array with an object for each key: its hash without the replicas.
local DAY, DAY_SECONDS = 86400 * 1000000, '86400'

local function add(key, tally)
  local writer = 'w:' .. tally.writer
  local seen = call('HMGET', key, writer, 'epoch', 'last')
  -- Sequence numbers are padded to one length, so they compare as text.
  if seen[1] and string.sub(seen[1], 1, #tally.sequence) >= tally.sequence then return end
  local last = digits(math.max(tonumber(seen[3] or 0), tonumber(tally.last)))
  call('HSET', key, writer, tally.sequence .. ' ' .. digits(now), 'epoch', seen[2] or digits(now), 'last', last)
  for field, count in pairs(tally.counts) do call('HINCRBY', key, field, count) end
end

local function read(key)
  local totals, flat = {}, call('HGETALL', key)
  for i = 1, #flat, 2 do
    if string.sub(flat[i], 1, 2) ~= 'w:' then
      totals[flat[i]] = flat[i + 1]
    elseif tonumber(string.match(flat[i + 1], ' (%d+)')) < now - DAY then
      call('HDEL', key, flat[i])
    end
  end
  return totals
end

local reply = {}
for i, tally in ipairs(cjson.decode(ARGV[1])) do
  if tally.sequence then add(KEYS[i], tally) end
  call('EXPIRE', KEYS[i], DAY_SECONDS)
  reply[i] = read(KEYS[i])
end
return cjson.encode(reply)
