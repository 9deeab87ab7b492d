-- Tables and calls cost Lua more than the arithmetic does. So where a counter has room for all that a batch
-- asks of it, the sum is charged in one step, and sums.go works out each request's figures.
--
-- shortcuts is by algorithm. Each takes a stored value or false, the rule and the sum. If that does not
-- plainly fit, it returns nothing, and the algorithm decides each charge in turn. Otherwise it returns:
--
--   two numbers that describe the counter before the batch, of which the second is above zero,
--   the new fields, when they expire, and for how long the key is known to live, if at all.
local shortcuts = {}

-- lastUse rounds up the instant at which a bucket runs empty, by at most its distance or two
-- seconds, so that most charges to a busy key leave the expiry as it is. The level is in parts.
local frexp = math.frexp
local function lastUse(at, level, rate)
  local span, step = level / rate, 2 ^ 21
  if span > 2 ^ 22 then
    if span > MOST then return at + MOST end
    local _, bits = frexp(span)
    step = 2 ^ (bits - 1)
  end
  at = at + span
  return at - at % step + step
end

-- Unlimited has nothing to write.
shortcuts[0] = function(_, r) return r.limit, 1, true end

-- TokenBucket. The first number is its level in parts.
shortcuts[1] = function(value, r, cost)
  local limit, window, level, had = r.limit, r.window, 0, false
  if value then
    local at, used, part, rate = parse(FIELDS, value)
    level = used * window + part
    if at > now or level >= EXACT or rate ~= limit then return end
    level, had = level - (now - at) * rate, lastUse(at, level, rate)
    if level < 0 then level = 0 end
  end
  local after = level + cost * window
  if after > r.capacity * window or after >= EXACT or after >= MOST * limit then return end
  local part = after % window
  return level, 1, pack(FIELDS, now, (after - part) / window, part, limit), lastUse(now, after, limit), had
end

-- FixedWindow. The numbers are what is left, and the time until the window ends.
shortcuts[3] = function(value, r, cost)
  local start, used, ends, written, had = 0, 0, 0, 0, false
  if value then start, used, ends, written = parse(FIELDS, value) end
  if written > now or start > now then return end
  if now < ends then
    had = ends
  else
    start, used, ends = now, 0, r.periodEnd > 0 and r.periodEnd or now + r.window
  end
  local left = r.limit - used
  if cost > left then return end
  return left, ends - now, pack(FIELDS, start, used + cost, ends, now), ends, had
end

-- SlidingWindowCounter. The numbers are what is left, and the time until what has been used is back,
-- which is at most a window only if this window has used nothing.
shortcuts[4] = function(value, r, cost)
  local window, at, used, start, earlier, had = r.window, 0, 0, 0, 0, false
  if value then
    at, used, start, earlier = parse(FIELDS, value)
    had = start + 2 * window
    if at > now then return end
    if now >= had then
      used, earlier = 0, 0
    elseif now >= start + window then
      used, earlier, start = 0, used, start + window
    end
  end
  if used == 0 and earlier == 0 then start = now end
  local left, expiry = r.limit - used, start + 2 * window
  local reset = expiry - now
  if earlier > 0 then
    local weighted, rest = muldiv(earlier, reset - window, window)
    left = left - weighted - (rest > 0 and 1 or 0)
    if used == 0 then reset = reset - window end
  end
  if cost > left then return end
  return left, reset, pack(FIELDS, now, used + cost, start, earlier), expiry, had
end

