-- Gives each operation its turn, unless shortcuts cover all of its request, and saves the counters.
local OPERATION, OPERATION_SIZE = '<BBHHhdd', 24
-- The flags say that another slot has already denied the request, and that the charge is part of an ENTRY.
local HELD, RECORDS = 1, 2
local CONCURRENCY = 6

local byte, operations, position, answered, built = string.byte, ARGV[3], 1, 0, {}

local function build(kind)
  built[kind] = algorithms[kind]()
  return built[kind]
end

local function checked(k, ok, answer)
  if ok then return answer end
  fail(k, answer)
  return bare(FAILED)
end

local function nextOperation()
  local kind, flags, more, ruleIndex, k, amount, detail, lease
  kind, flags, more, ruleIndex, k, amount, detail, position = parse(OPERATION, operations, position)
  local r = rules[ruleIndex] or ruleIndex > 0 and readRule(ruleIndex)
  if r and not r.algorithm then r.algorithm = built[r.kind] or build(r.kind) end
  if kind >= RECORD then
    lease, position = parse('c20', operations, position)
  elseif r and r.kind == CONCURRENCY then
    lease, position = parse('c8', operations, position)
  end
  return kind, k < 0 and #keys + 1 + k or k, r, amount, detail, lease, flags, more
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

-- amend takes a charge that was not made out of its counter's ENTRY.
local function amend(k, cost, code)
  local change = amendments[k] or {requests = 0, cost = 0, denied = 0}
  change.requests, change.cost = change.requests - math.min(cost, 1), change.cost - cost
  if code > FITS and code < FAILED then change.denied = change.denied + 1 end
  amendments[k] = change
end

local function finish(admitted, delay, records, kind, k, r, amount, detail, lease, code, wait, banned)
  if records and not (admitted and code == FITS) then amend(k, amount, code) end
  if not covered[k] then
    answered = answered + 1
    answers[answered] = (r.algorithm.grows and safeConclude or conclude)(admitted, delay, kind, k, r, amount, detail, lease, code, wait, banned)
  elseif not admitted then
    refused[k] = (refused[k] or 0) + amount
  end
end

-- skipCovered passes over the requests whose counters are all covered.
local function skipCovered()
  for at = position, #operations, OPERATION_SIZE do
    local flags, moreLow, moreHigh, _, _, keyLow, keyHigh = byte(operations, at + 1, at + 7)
    if not covered[keyLow + 256 * keyHigh] or flags % RECORDS == HELD then return end
    if moreLow + moreHigh == 0 then position = at + OPERATION_SIZE end
  end
end

-- The charges of a request wait in judged until its last one has been judged.
local judged, waiting, admitted, delay = {}, 0, true, 0
skipCovered()
while position <= #operations do
  local kind, k, r, amount, detail, lease, flags, more = nextOperation()
  if kind <= PEEK then
    local code, wait, banned = IMPOSSIBLE, 0, 0
    if covered[k] then
      code = FITS
    elseif r.limit > 0 then
      code, wait, banned = (r.algorithm.grows and safeJudge or judge)(kind, k, r, amount, detail)
    end
    if flags % RECORDS == HELD or code > FITS and code < FAILED and kind ~= SHADOW then
      admitted = false
    elseif code == FITS and r.algorithm.delay and kind ~= SHADOW then
      delay = math.max(delay, r.algorithm.delay(states[k], r))
    end
    if more > 0 then
      waiting = waiting + 1
      judged[waiting] = {flags >= RECORDS, kind, k, r, amount, detail, lease or false, code, wait, banned}
    else
      for i = 1, waiting do finish(admitted, delay, unpack(judged[i])) end
      finish(admitted, delay, flags >= RECORDS, kind, k, r, amount, detail, lease, code, wait, banned)
      waiting, admitted, delay = 0, true, 0
      skipCovered()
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

