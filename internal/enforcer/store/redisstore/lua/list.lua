-- The scripts of a list start with this.
--
--   KEYS[1]  A hash from each entry's name to its document. Under the empty name it has four times: when
--            the list began, when it last changed, and the latest end of an entry that was refused, and of any.
--   KEYS[2]  A sorted set of the names, by when their entries end.
local documents, ends = KEYS[1], KEYS[2]
local epoch, version, overflow, latest = string.match(call('HMGET', documents, '')[1] or '0 0 0 0', '^(%d+) (%d+) (%d+) (%d+)')
epoch, version, overflow, latest = tonumber(epoch), tonumber(version), tonumber(overflow), tonumber(latest)
