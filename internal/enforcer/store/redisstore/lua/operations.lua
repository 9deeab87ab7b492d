-- What each operation of a batch does to its key. turns.lua reads the operations and runs them.
--
-- The detail of the first three is a LeakyBucket's longest wait or a lease's length, as for RENEW.
-- That of REFUND, UNDO and CONFIRM is the time of the charge, and their amount is no longer pending.
-- That of ADD is the time from which it is void, or 0. The amount of OPEN and CLAIM is a ticket's life
-- in ms, and that of COMMIT a sequence number. The amount of RECORD is a cost, and its detail is when
-- the history expires. The detail of GRANT is for how many ms its ID is remembered.
local TAKE, SHADOW, PEEK, ADD, REFUND, UNDO, CONFIRM, RENEW, OPEN, DELETE, CLAIM, COMMIT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
local RECORD, GRANT = 13, 14

-- An ANSWER is a code, remaining, retry, reset, the pending amount, and the delay if the code
-- is FITS, else what is left of a ban. The first codes are store.Code's, and the others say
-- that nothing was done. NEW_KEY is added for a charge that made a key or would have, and
-- HAS_GRANT if a sixth number follows, which is what the counter has been granted.
local ANSWER = '<Bddddd'
local FITS, EXCEEDED, IMPOSSIBLE, BANNED = 1, 2, 4, 5
local FAILED, POSTPONED, NO_MEMORY, NEW_KEY, HAS_GRANT = 16, 17, 18, 32, 64

-- These are by the index of a key.
local states, absent = {}, {}

local function bare(code)
  return pack(ANSWER, code, 0, 0, 0, 0, 0)
end

local function load(k, r)
  local value = values[k]
  if value and #value < FIELDS_SIZE then value = false end
  local s, exists = r.algorithm.load(keys[k], value, r)
  if value and #value >= HEADER_SIZE then readBan(s, value) end
  if s.lag then
    s.changed = true
    if s.ban then rewindBan(s.ban, s.lag) end
  end
  if not (value or exists) then absent[k] = true end
  states[k] = s
  return s
end

-- owedToPending is the twin of arith.OwedToPending.
local function owedToPending(s, r, need, longestWait)
  return r.pendingSpan and r.algorithm.left(s, r, longestWait) + pendingAmount(s) >= (r.algorithm.delay and 1 or need)
end

-- judge returns one counter's code, its wait and what is left of its ban.
local function judge(kind, k, r, cost, longestWait)
  local s = states[k] or load(k, r)
  if r.pendingSpan and not s.pending then readPending(s, values[k] or s.head, r.pendingSpan) end
  if s.rate and s.rate ~= r.limit and kind ~= PEEK and (s.used > 0 or s.part > 0) then
    s.rate, s.changed = r.limit, true
  end
  local need = cost > 0 and cost or 1
  local code, wait = IMPOSSIBLE, 0
  if need <= r.capacity or s.granted and need <= r.capacity + s.granted then
    wait = r.algorithm.wait(s, r, need, longestWait)
    code = wait > 0 and EXCEEDED or FITS
  end
  if r.banAfter and kind ~= SHADOW then
    if wait > 0 and kind == TAKE and not owedToPending(s, r, need, longestWait) then countDenial(s, r) end
    if s.ban and s.ban.ends > now then return code == IMPOSSIBLE and code or BANNED, wait, s.ban.ends - now end
  end
  if FULL and code == FITS and kind ~= PEEK then
    if absent[k] then return NO_MEMORY + NEW_KEY, 0, 0 end
    if r.algorithm.grows then return NO_MEMORY, 0, 0 end
  end
  return code, wait, 0
end

-- conclude makes a judged charge if its request is admitted, and returns its answer.
local function conclude(admitted, delay, kind, k, r, cost, detail, lease, code, wait, extra)
  if code >= FAILED or r.limit == 0 then return bare(code) end
  local s, algorithm = states[k], r.algorithm
  if admitted and code == FITS then
    if delay > 0 and algorithm.delay and kind ~= SHADOW then extra = delay end
    if cost > 0 then
      if extra > 0 then algorithm.postpone(s, r, delay) end
      algorithm.add(s, r, cost, lease, detail)
      s.changed = true
      if r.pendingSpan then s.pending.recent = s.pending.recent + cost end
      if absent[k] then code, absent[k] = FITS + NEW_KEY, nil end
    end
  end
  local remaining, reset = algorithm.left(s, r, detail)
  local pending = r.pendingSpan and pendingAmount(s) or 0
  if s.granted then return pack(ANSWER .. 'd', code + HAS_GRANT, remaining, wait, reset, pending, extra, s.granted) end
  return pack(ANSWER, code, remaining, wait, reset, pending, extra)
end

-- correct changes a counter after its request was decided. Only the answer to UNDO has figures.
local function correct(kind, k, r, amount, detail, lease)
  if kind == ADD and detail > 0 and now >= detail then return bare(FITS) end
  local s, algorithm = states[k] or load(k, r), r.algorithm
  if r.pendingSpan and not s.pending then readPending(s, values[k] or s.head, r.pendingSpan) end
  if kind == RENEW then
    algorithm.renew(s, lease, detail)
    return bare(FITS)
  elseif kind == CONFIRM then
    closePending(s, amount, detail)
    return bare(FITS)
  elseif FULL and (absent[k] or kind == ADD and algorithm.grows) then
    return bare(kind == ADD and NO_MEMORY or FITS)
  elseif kind == ADD then
    -- A cost that was kept must not open a fixed window that outlasts its own.
    local opens = s.ends == 0 and detail > 0
    algorithm.add(s, r, amount)
    if opens and detail < s.ends then s.ends = detail end
  elseif (kind == UNDO and algorithm.undo or algorithm.refund)(s, r, amount, detail, lease) then
    return bare(POSTPONED)
  elseif r.pendingSpan then
    closePending(s, amount, detail)
  end
  s.changed = true
  if kind ~= UNDO then return bare(FITS) end
  local remaining, reset = algorithm.left(s, r, 0)
  return pack(ANSWER, FITS, remaining, 0, reset, pendingAmount(s), 0)
end

