-- Adds events to a queue of the outbox, each once.
--
--   KEYS     The queue, which is a sorted set of documents by when they are due. Then for each event a
--            string, which says that its ID has been seen.
--   ARGV     The queue's capacity and its life in seconds. Then for each event its document, and
--            for how many ms its ID counts as seen.
--   reply    How many events were dealt with before the queue was full.
local queue = KEYS[1]
local room = ARGV[1] - named('ZCARD', queue)
for i = 2, #KEYS do
  if not named('MGET', KEYS[i])[1] then
    if room <= 0 then return digits(i - 2) end
    room = room - named('ZADD', queue, digits(now), ARGV[2 * i - 1])
    named('EXPIRE', queue, ARGV[2])
    named('SET', KEYS[i], '1', 'PX', ARGV[2 * i])
  end
end
return digits(#KEYS - 1)
