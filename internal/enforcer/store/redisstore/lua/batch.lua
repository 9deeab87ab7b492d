-- Runs a batch of operations in order, reading each counter once and writing it once.
-- encoder.go writes the arguments and reply.go reads the reply. Numbers are little-endian.
--
--   KEYS     First the counters that MGET reads, then the other keys.
--   ARGV[1]  The HEAD: the number of keys for MGET, and the span in which all the calendar periods
--            are current. Then each RULE: algorithm, limit, capacity, window, the end of the
--            calendar period or zero, the ban's denials, span and length, and the span of pending charges.
--   ARGV[2]  One byte for each simple charge, which is its rule. Their keys come first, in order.
--            A simple charge costs one, has no ban, is never pending, and is the only operation of
--            its request and on its key. Its algorithm has a shortcut.
--   ARGV[3]  Each other OPERATION: kind, whether another slot has already denied its request, how
--            many more belong to its request or commit, rule, key (negative from the end), amount
--            and detail. The 8 bytes of a lease follow where the rule is Concurrency. More follows
--            RECORD and GRANT: a second key (the history's index, or the grant's receipt), and the
--            day, requests and denials to record.
--   ARGV[4]  If charges keep history, an ENTRY for each: its place among the simple charges and the
--            other operations, its counter, its history and that one's index (both negative from
--            the end), the day, its cost, and when the history expires.
--   reply    The time; remaining and reset for each simple charge, where a negative reset marks a
--            new key and a remaining of -1 says that the shortcut declined; then an ANSWER for each
--            of those and for each other operation. If keys raised errors, their number, their
--            indexes and the first error follow.
--            It is the time alone, and nothing was done, if a calendar period is not the current one.
local HEAD, RULE, RULE_HEAD, OPERATION = '<Hdd', '<Bdddddddd', '<Bddd', '<BBHHhdd'
local ENTRY = '<Hhhhc2dd'
local HEAD_SIZE, RULE_SIZE = 18, 65
local CONCURRENCY = 6

local ruleText = ARGV[1]
local plain, currentFrom, currentUntil = parse(HEAD, ruleText)
if now < currentFrom or now >= currentUntil then return pack('<d', now) end
if plain > 0 then values = call('MGET', unpack(keys, 1, plain)) end

local rules, built = {}, {}

local function build(kind)
  built[kind] = algorithms[kind]()
  return built[kind]
end

local function readRule(i)
  local kind, limit, capacity, window, periodEnd, banAfter, banWithin, banFor, pendingSpan = parse(RULE, ruleText, HEAD_SIZE + (i - 1) * RULE_SIZE + 1)
  local r = {
    algorithm = built[kind] or build(kind), leased = kind == CONCURRENCY, limit = limit, capacity = capacity,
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
  return bare(FAILED)
end

local function checked(k, ok, answer)
  return ok and answer or fail(k, answer)
end

-- declined has the place among the answers of each simple charge that the shortcut did not make.
local numbers, answers, answered, declined = {now}, {}, 0, {}
local simple = {string.byte(ARGV[2], 1, -1)}

local function chargeSimple(first)
  local current, shortcut, limit, capacity, window
  for k = first, #simple do
    if simple[k] ~= current then
      local kind
      kind, limit, capacity, window = parse(RULE_HEAD, ruleText, HEAD_SIZE + (simple[k] - 1) * RULE_SIZE + 1)
      current, shortcut = simple[k], (built[kind] or build(kind)).shortcut
    end
    local value, remaining, reset = values[k]
    if not value or #value == FIELDS_SIZE then remaining, reset = shortcut(keys[k], value, limit, capacity, window) end
    if not remaining then
      local r = rules[current] or readRule(current)
      answers[answered + 1] = conclude(true, 0, TAKE, k, r, 1, 0, nil, judge(TAKE, k, r, 1, 0))
      remaining, reset, answered, declined[k] = -1, 0, answered + 1, answered + 1
    end
    numbers[2 * k], numbers[2 * k + 1] = remaining, value and reset or -reset
  end
end

while #numbers <= 2 * #simple do
  local ok, err = pcall(chargeSimple, (#numbers + 1) / 2)
  if not ok then
    local k = (#numbers + 1) / 2
    answers[answered + 1] = fail(k, err)
    numbers[2 * k], numbers[2 * k + 1], answered, declined[k] = -1, 0, answered + 1, answered + 1
  end
end

local operations, position, simpleAnswers = ARGV[3], 1, answered

local function nextOperation()
  local kind, held, more, ruleIndex, k, amount, detail, lease
  kind, held, more, ruleIndex, k, amount, detail, position = parse(OPERATION, operations, position)
  local r = rules[ruleIndex] or ruleIndex > 0 and readRule(ruleIndex)
  if kind >= RECORD then
    lease, position = parse('c20', operations, position)
  elseif r and r.leased then
    lease, position = parse('c8', operations, position)
  end
  return kind, k < 0 and #keys + 1 + k or k, r, amount, detail, lease, held, more
end

local function change(kind, k, r, amount, detail, lease)
  return checked(k, pcall(kind <= RENEW and correct or kind >= RECORD and extend or manage, kind, k, r, amount, detail, lease))
end

local function runCommit(writer, number, count)
  local before, codes = committed(writer, number), {}
  answers[answered + 1] = bare(FITS)
  for i = 1, count do
    local kind, k, r, amount, detail, lease = nextOperation()
    local answer = before and bare(string.byte(before, i) or FITS) or change(kind, k, r, amount, detail, lease)
    answers[answered + 1 + i], codes[i] = answer, string.sub(answer, 1, 1)
  end
  if not before then commit(writer, number, table.concat(codes)) end
  answered = answered + 1 + count
end

-- Protecting a call costs as much as a simple algorithm's arithmetic, so only those that can fail are.
local function safeJudge(kind, k, ...)
  local ok, code, wait, banned = pcall(judge, kind, k, ...)
  if ok then return code, wait, banned end
  fail(k, code)
  return FAILED, 0, 0
end

local function safeConclude(admitted, delay, kind, k, ...)
  return checked(k, pcall(conclude, admitted, delay, kind, k, ...))
end

-- The charges of a request wait in judged until its last one has been judged.
local judged, waiting, admitted, delay = {}, 0, true, 0
while position <= #operations do
  local kind, k, r, amount, detail, lease, held, more = nextOperation()
  if kind <= PEEK then
    local grows, code, wait, banned = r.algorithm.grows, IMPOSSIBLE, 0, 0
    if r.limit > 0 then code, wait, banned = (grows and safeJudge or judge)(kind, k, r, amount, detail) end
    if held > 0 or code > FITS and code < FAILED and kind ~= SHADOW then
      admitted = false
    elseif code == FITS and r.algorithm.delay and kind ~= SHADOW then
      delay = math.max(delay, r.algorithm.delay(states[k], r))
    end
    if more > 0 then
      waiting = waiting + 1
      judged[waiting] = {kind, k, r, amount, detail, lease or false, code, wait, banned}
    else
      for i = 1, waiting do
        local charge = judged[i]
        answers[answered + i] = (charge[3].algorithm.grows and safeConclude or conclude)(admitted, delay, unpack(charge))
      end
      answered = answered + waiting + 1
      answers[answered] = (grows and safeConclude or conclude)(admitted, delay, kind, k, r, amount, detail, lease, code, wait, banned)
      waiting, admitted, delay = 0, true, 0
    end
  elseif kind == COMMIT then
    runCommit(k, amount, more)
  else
    answered = answered + 1
    answers[answered] = change(kind, k, r, amount, detail, lease)
  end
end

local saving = 0

local function saveAll()
  for k = saving + 1, #keys do
    local s = states[k]
    if s and s.changed and not failed[k] then
      saving = k
      s.rule.algorithm.save(s, s.rule)
    end
  end
end

repeat
  local ok, err = pcall(saveAll)
  if not ok then fail(saving, err) end
until ok

-- History is written last, as a charge on a counter that has failed was not made.
local entries, nextEntry, writing = ARGV[4], 1, 0

local function recordAll()
  local last, count = #keys + 1, #simple
  while nextEntry <= #entries do
    local place, k, hash, index, day, cost, expires
    place, k, hash, index, day, cost, expires, nextEntry = parse(ENTRY, entries, nextEntry)
    local answer = answers[place > count and place - count + simpleAnswers or declined[place]]
    local code = answer and string.byte(answer) or CHARGED
    writing = last + hash
    if code < CHARGED then
      code = code % NEW_KEY
      if code > FITS and code < FAILED then record(keys[writing], keys[last + index], day, expires, 0, 0, 1) end
    elseif not (firstError and failed[k < 0 and last + k or k]) then
      if cost > 1 then
        record(keys[writing], keys[last + index], day, expires, 1, cost, 0)
      elseif call('HINCRBY', keys[writing], day, '1') == 1 then
        first(keys[writing], keys[last + index], day, expires)
      end
    end
  end
end

while entries and nextEntry <= #entries do
  local ok, err = pcall(recordAll)
  if not ok then fail(writing, err) end
end

if firstError then
  local indexes = {}
  for k in pairs(failed) do indexes[#indexes + 1] = pack('<H', k) end
  answers[answered + 1] = pack('<H', #indexes) .. table.concat(indexes) .. firstError
end
return pack('<' .. string.rep('d', #numbers), unpack(numbers)) .. table.concat(answers)
