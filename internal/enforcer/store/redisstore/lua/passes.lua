-- Stores or removes a pass, if one is given, and returns those that have not expired.
--
--   KEYS[1]  A hash from a counter's name to "<when the pass ends> <JSON>".
--   ARGV     Nothing, or a counter's name, the pass's life in microseconds and its JSON.
--   reply    The values of the hash, one on each line.
local key = KEYS[1]
if ARGV[1] then call('HSET', key, ARGV[1], digits(now + ARGV[2]) .. ' ' .. ARGV[3]) end

local flat, lines, latest = call('HGETALL', key), {}, 0
for i = 1, #flat, 2 do
  local ends = tonumber(string.match(flat[i + 1], '^%d+'))
  if ends > now then
    lines[#lines + 1], latest = flat[i + 1], math.max(latest, ends)
  else
    call('HDEL', key, flat[i])
  end
end
if ARGV[1] and latest > 0 then call('EXPIRE', key, lifetime(latest)) end
return table.concat(lines, '\n')
