-- Ends some deliveries of a queue that putevents.lua has filled, and claims the events for the next.
--
--   KEYS[1]  The queue.
--   ARGV     How many events to claim, and for how many microseconds. Then for each delivery that has
--            ended its document, and in how many microseconds it is due again, or -1 if it is done.
--   reply    A line for each claimed event: for how many microseconds it has been due, and its document.
local queue, lines = KEYS[1], {}
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '-1' then
    named('ZREM', queue, ARGV[i])
  else
    named('ZADD', queue, 'XX', digits(now + ARGV[i + 1]), ARGV[i])
  end
end
local due = named('ZRANGE', queue, '-inf', digits(now), 'BYSCORE', 'LIMIT', '0', ARGV[1], 'WITHSCORES')
for i = 1, #due, 2 do
  named('ZADD', queue, digits(now + ARGV[2]), due[i])
  lines[#lines + 1] = digits(now - due[i + 1]) .. ' ' .. due[i] .. '\n'
end
return table.concat(lines)
