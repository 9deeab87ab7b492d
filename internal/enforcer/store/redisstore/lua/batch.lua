-- Runs a batch of operations in order, reading each counter once and writing it once.
-- batch.go writes the arguments and reads the reply. Numbers are little-endian.
--
--   KEYS     First the counters that MGET reads, then the other keys.
--   ARGV[1]  The HEAD: the number of keys for MGET, and the span in which all the calendar periods
--            are current. Then each RULE: algorithm, limit, capacity, window, the end of the
--            calendar period or zero, and the ban's denials, span and length.
--   ARGV[2]  One byte for each lone charge, which is its rule. Their keys come first, in order.
--            A lone charge costs one, has no ban, and is the only operation of its request and on
--            its key. Its algorithm has a shortcut.
--   ARGV[3]  Each other OPERATION: kind, whether another slot has already denied its request, how
--            many more belong to its request, rule, key (negative from the end), amount and detail.
--            The 8 bytes of a lease follow where the rule is Concurrency.
--   reply    The time; remaining and reset for each lone charge, or -1 and 0 where the shortcut
--            declined; then an ANSWER for each of those and for each other operation: verdict,
--            remaining, retry, reset, the counter's time, and the delay if the verdict is FITS,
--            else what is left of a ban.
--            It is the time alone, and nothing was done, if a calendar period is not the current one.
local HEAD, RULE, FIGURES, OPERATION, ANSWER = '<Hdd', '<Bddddddd', '<Bddd', '<BBHHhdd', '<Bddddd'
local HEAD_SIZE, RULE_SIZE = 18, 57

-- The detail of the first three is a LeakyBucket's patience or a lease's length, as for RENEW.
-- That of REFUND and UNDO is the time of the charge. The amount of OPEN is a ticket's life in ms.
local TAKE, SHADOW, PEEK, ADD, REFUND, UNDO, RENEW, OPEN, DELETE = 1, 2, 3, 4, 5, 6, 7, 8, 9
local FITS, EXCEEDED, IMPOSSIBLE, BANNED = 1, 2, 4, 5 -- as in store.Verdict
local CONCURRENCY = 6

local keys, ruleText = KEYS, ARGV[1]
local plain, currentFrom, currentUntil = parse(HEAD, ruleText)
if now < currentFrom or now >= currentUntil then return pack('<d', now) end

local rules, built = {}, {}

local function build(kind)
  built[kind] = algorithms[kind]()
  return built[kind]
end

local function readRule(i)
  local kind, limit, capacity, window, periodEnd, banAfter, banWithin, banFor = parse(RULE, ruleText, HEAD_SIZE + (i - 1) * RULE_SIZE + 1)
  local r = {
    algorithm = built[kind] or build(kind), leased = kind == CONCURRENCY, limit = limit, capacity = capacity,
    window = window, periodEnd = periodEnd, banAfter = banAfter > 0 and banAfter,
  }
  if banAfter > 0 then r.banWithin, r.banFor = banWithin, banFor end
  rules[i] = r
  return r
end

local values = plain > 0 and call('MGET', unpack(keys, 1, plain)) or {}
local states = {}

local function load(k, r)
  local value = values[k]
  if value and #value < FIELDS_SIZE then value = false end
  local s = r.algorithm.load(keys[k], value, r)
  if value and #value >= HEADER_SIZE then readBan(s, value) end
  states[k] = s
  return s
end

-- judge returns one counter's verdict, its wait and what is left of its ban.
local function judge(kind, s, r, cost, patience)
  if s.rate and s.rate ~= r.limit and kind ~= PEEK and (s.used > 0 or s.part > 0) then
    s.rate, s.changed = r.limit, true
  end
  local need = cost > 0 and cost or 1
  local verdict, wait = IMPOSSIBLE, 0
  if need <= r.capacity then
    wait = r.algorithm.wait(s, r, need, patience)
    verdict = wait > 0 and EXCEEDED or FITS
  end
  if not r.banAfter or kind == SHADOW then return verdict, wait, 0 end
  if wait > 0 and kind == TAKE then countDenial(s, r) end
  if not s.ban or s.ban.ends <= now then return verdict, wait, 0 end
  return verdict == IMPOSSIBLE and verdict or BANNED, wait, s.ban.ends - now
end

-- conclude makes a judged charge if its request is admitted, and returns its answer.
local function conclude(admitted, delay, kind, s, r, cost, detail, lease, verdict, wait, extra)
  if not s then return pack(ANSWER, IMPOSSIBLE, 0, 0, 0, now, 0) end
  local algorithm = r.algorithm
  if admitted and verdict == FITS then
    if delay > 0 and algorithm.delay and kind ~= SHADOW then extra = delay end
    if cost > 0 then
      if extra > 0 then algorithm.postpone(s, r, delay) end
      algorithm.add(s, r, cost, lease, detail)
      s.changed = true
    end
  end
  local remaining, reset = algorithm.left(s, r, detail)
  return pack(ANSWER, verdict, remaining, wait, reset, s.at, extra)
end

local function correct(kind, s, r, amount, detail, lease)
  local algorithm = r.algorithm
  if kind == RENEW then
    algorithm.renew(s, lease, detail)
  elseif kind == ADD then
    algorithm.add(s, r, amount)
    s.changed = true
  else
    local giveBack = kind == UNDO and algorithm.undo or algorithm.refund
    giveBack(s, r, amount, detail, lease)
    s.changed = true
  end
  local remaining, reset = algorithm.left(s, r, 0)
  return pack(ANSWER, FITS, remaining, 0, reset, s.at, 0)
end

-- manage opens a ticket, or deletes a ticket or a counter. Its remaining is the keys deleted.
local function manage(kind, k, amount)
  local deleted = 0
  if kind == OPEN then
    call('SET', keys[k], '1', 'PX', digits(amount))
  else
    deleted, states[k], values[k] = call('DEL', keys[k]), nil, false
  end
  return pack(ANSWER, FITS, deleted, 0, 0, now, 0)
end

local numbers, answers, answered = {now}, {}, 0

local lone, current, shortcut, limit, capacity, window = {string.byte(ARGV[2], 1, -1)}
for k = 1, #lone do
  if lone[k] ~= current then
    local kind
    kind, limit, capacity, window = parse(FIGURES, ruleText, HEAD_SIZE + (lone[k] - 1) * RULE_SIZE + 1)
    current, shortcut = lone[k], (built[kind] or build(kind)).shortcut
  end
  local value, remaining, reset = values[k]
  if not value or #value == FIELDS_SIZE then remaining, reset = shortcut(keys[k], value, limit, capacity, window) end
  if not remaining then
    local r = rules[current] or readRule(current)
    local s = load(k, r)
    remaining, reset, answered = -1, 0, answered + 1
    answers[answered] = conclude(true, 0, TAKE, s, r, 1, 0, nil, judge(TAKE, s, r, 1, 0))
  end
  numbers[2 * k], numbers[2 * k + 1] = remaining, reset
end

-- The charges of a request wait in pending until its last one has been judged.
local operations, pending, waiting, admitted, delay = ARGV[3], {}, 0, true, 0
local position = 1
while position <= #operations do
  local kind, held, more, ruleIndex, k, amount, detail, lease
  kind, held, more, ruleIndex, k, amount, detail, position = parse(OPERATION, operations, position)
  local r = rules[ruleIndex] or ruleIndex > 0 and readRule(ruleIndex)
  if r and r.leased then lease, position = parse('c8', operations, position) end
  if k < 0 then k = #keys + 1 + k end

  local answer
  if kind <= PEEK then
    local s, verdict, wait, banned = false, IMPOSSIBLE, 0, 0
    if r.limit > 0 then
      s = states[k] or load(k, r)
      verdict, wait, banned = judge(kind, s, r, amount, detail)
    end
    if held > 0 or verdict ~= FITS and kind ~= SHADOW then
      admitted = false
    elseif r.algorithm.delay and kind ~= SHADOW then
      delay = math.max(delay, r.algorithm.delay(s, r))
    end
    if more > 0 then
      waiting = waiting + 1
      pending[waiting] = {kind, s, r, amount, detail, lease or false, verdict, wait, banned}
    else
      for i = 1, waiting do answers[answered + i] = conclude(admitted, delay, unpack(pending[i])) end
      answer = conclude(admitted, delay, kind, s, r, amount, detail, lease, verdict, wait, banned)
      answered, waiting, admitted, delay = answered + waiting, 0, true, 0
    end
  elseif kind <= RENEW then
    answer = correct(kind, states[k] or load(k, r), r, amount, detail, lease)
  else
    answer = manage(kind, k, amount)
  end
  if answer then
    answered = answered + 1
    answers[answered] = answer
  end
end

for k = 1, #keys do
  local s = states[k]
  if s and s.changed then s.rule.algorithm.save(s, s.rule) end
end
return pack('<' .. string.rep('d', #numbers), unpack(numbers)) .. table.concat(answers)
