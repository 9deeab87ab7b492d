-- Runs a batch of operations as if in order, reading each counter once and writing it once.
-- encoder.go writes the arguments and reply.go reads the reply. Numbers are little-endian.
--
--   KEYS     First the counters that MGET reads, then the other keys. A negative index counts from the end.
--   ARGV[1]  The HEAD: the number of keys for MGET, the number of sums, whether some operation must have
--            its turn whatever becomes of those, and the span in which all the calendar periods are
--            current. Then each RULE: algorithm, limit, capacity, window, the end of the calendar
--            period or zero, the ban's denials, span and length, and the span of pending charges.
--   ARGV[2]  A SUM for each of the first counters: its rule, and the cost of all of its operations.
--            Those are charges under that one rule, whose algorithm has a shortcut.
--   ARGV[3]  Each OPERATION: kind, flags, how many more belong to its request or commit, rule, key,
--            amount and detail. The 8 bytes of a lease follow where the rule is Concurrency. More
--            follows RECORD and GRANT: a second key (the history's index, or the grant's receipt),
--            and the day, requests and denials to record.
--   ARGV[4]  If charges keep history, an ENTRY for each of their counters: that counter, its history,
--            that one's index, the day, the requests and cost if all are admitted, and when it expires.
--   reply    The time. Two numbers for each sum: those of its shortcut, with the second negative for a
--            new key, or else -1 and 0. An ANSWER for each operation that no shortcut has covered.
--            If keys raised errors, their number, their indexes and the first error follow.
--            It is the time alone, and nothing was done, if a calendar period is not the current one.
local HEAD, RULE, SUM, ENTRY = '<HHBdd', '<Bdddddddd', 'Hd', '<hhhc2Hdd'
local HEAD_SIZE, RULE_SIZE, SUM_SIZE = 21, 65, 10

local ruleText, keys, values = ARGV[1], KEYS, {}
local plain, summed, mixed, currentFrom, currentUntil = parse(HEAD, ruleText)
if now < currentFrom or now >= currentUntil then return pack('<d', now) end
if plain > 0 then values = call('MGET', unpack(keys, 1, plain)) end

local rules = {}

local function readRule(i)
  local kind, limit, capacity, window, periodEnd, banAfter, banWithin, banFor, pendingSpan = parse(RULE, ruleText, HEAD_SIZE + (i - 1) * RULE_SIZE + 1)
  local r = {
    kind = kind, shortcut = shortcuts[kind], limit = limit, capacity = capacity,
    window = window, periodEnd = periodEnd, banAfter = banAfter > 0 and banAfter,
  }
  if banAfter > 0 then r.banWithin, r.banFor = banWithin, banFor end
  if pendingSpan > 0 then r.pendingSpan = pendingSpan end
  rules[i] = r
  return r
end

-- An error fails the operations on its key, which is not written, and no others.
local pcall, failed, firstError = pcall, {}, nil

local function fail(k, err)
  failed[k], firstError = true, firstError or tostring(type(err) == 'table' and err.err or err)
end

-- covered has the new fields of each counter whose shortcut holds, and expiries when those expire, unless
-- the key lives long enough as it is. Such a counter denies nothing, so it needs no turn.
local covered, expiries = {}, {}

local function cover(k, r, cost)
  local value, spanEnd, ends = values[k]
  if value and #value ~= FIELDS_SIZE then
    if #value ~= HEADER_SIZE then return end
    spanEnd, ends = select(2, parse(BAN, value, FIELDS_SIZE + 1))
    if ends > now then return end
  end
  local before, reset, fields, expiry, had = r.shortcut(value, r, cost)
  if not before then return end
  if had and expiry <= had then
    expiry = false
  elseif spanEnd and expiry then
    fields, expiry = fields .. string.sub(value, FIELDS_SIZE + 1), math.max(expiry, spanEnd)
  end
  covered[k], expiries[k] = fields, expiry
  return before, value and reset or -reset
end

local sums = {parse('<' .. string.rep(SUM, summed), ARGV[2])}
for k = 1, summed do
  local i = 2 * k
  local before, reset = cover(k, rules[sums[i - 1]] or readRule(sums[i - 1]), sums[i])
  if not before then before, reset, mixed = -1, 0, 1 end
  sums[i - 1], sums[i] = before, reset
end

-- The turns fill these in, by the index of a counter: the part of its sum that was not admitted after
-- all, and how its ENTRY is to change.
local answers, refused, amendments = {}, {}, {}

