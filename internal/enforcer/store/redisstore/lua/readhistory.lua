-- Reads history, as history.lua has written it.
--
--   KEYS     An index if there are arguments, and else some hashes.
--   ARGV     The bound that the keys must lie above, and how many of them to return at most.
--   reply    A line for each of those keys, or with each hash's fields and values.
local reply = {}
if ARGV[1] then
  reply = named('ZRANGE', KEYS[1], ARGV[1], '+', 'BYLEX', 'LIMIT', '0', ARGV[2])
else
  for i, key in ipairs(KEYS) do reply[i] = table.concat(named('HGETALL', key), ' ') end
end
return table.concat(reply, '\n')
