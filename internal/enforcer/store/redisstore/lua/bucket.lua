-- TokenBucket and LeakyBucket. Fields: at, used, part, rate.
-- The level is used + part / window, and it drains by rate in each window.
local function newBucket()
  local bucket = {}

  local function lower(s, whole, part, window)
    whole, part = s.used - whole, s.part - part
    if part < 0 then whole, part = whole - 1, part + window end
    if whole < 0 then whole, part = 0, 0 end
    s.used, s.part = whole, part
  end

  local function drainTime(s, level, rate, window)
    if s.used < level then return 0 end
    local wait, rest = muldiv(s.used - level, window, rate)
    rest = rest + s.part + rate - 1
    wait = wait + (rest - rest % rate) / rate
    return wait < MOST and wait or MOST
  end

  function bucket.load(key, value, r)
    if not value then
      return {key = key, rule = r, changed = false, used = 0, part = 0, rate = r.limit}
    end
    local at, used, part, rate = parse(FIELDS, value)
    local s = {
      key = key, rule = r, changed = false, used = used, part = part, rate = rate,
      expiry = lastUse(at, used * r.window + part, rate),
    }
    if now > at then
      local whole, rest = muldiv(now - at, rate, r.window)
      lower(s, whole, rest, r.window)
    elseif now < at then
      s.lag = at - now
    end
    return s
  end

  function bucket.add(s, r, cost)
    if s.used == 0 and s.part == 0 then s.rate = r.limit end
    local used = s.used + cost
    s.used = used < MOST and used or MOST
  end

  function bucket.refund(s, r, amount, at)
    if now - at < r.window then lower(s, amount, 0, r.window) end
  end

  -- undo is a refund less what has drained since the charge, which may have been spent again.
  function bucket.undo(s, r, amount, at)
    local whole, part = muldiv(math.max(now - at, 0), s.rate, r.window)
    if whole < amount then lower(s, amount - whole - 1, r.window - part, r.window) end
  end

  function bucket.save(s, r)
    local expiry = lastUse(now, s.used * r.window + s.part, s.rate)
    saveFields(s, pack(FIELDS, now, s.used, s.part, s.rate), expiry)
  end

  return bucket, drainTime
end

algorithms[1] = function()
  local token, drainTime = newBucket()

  function token.wait(s, r, need)
    local level = r.capacity - need
    if s.used < level then return 0 end
    return drainTime(s, level, r.limit, r.window)
  end

  function token.left(s, r)
    return r.capacity - s.used - (s.part > 0 and 1 or 0), drainTime(s, 0, r.limit, r.window)
  end

  return token
end

algorithms[2] = function()
  local leaky, drainTime = newBucket()

  local function delay(s, r)
    return drainTime(s, 0, r.limit, r.window)
  end
  leaky.delay = delay

  function leaky.wait(s, r, _, longestWait)
    local excess = delay(s, r) - longestWait
    return excess > 0 and excess or 0
  end

  function leaky.postpone(s, r, wait)
    if wait > delay(s, r) then
      s.used, s.part = muldiv(wait, r.limit, r.window)
      s.rate = r.limit
    end
  end

  function leaky.left(s, r, longestWait)
    local turns, part = muldiv(longestWait, r.limit, r.window)
    if part < s.part then turns = turns - 1 end
    return math.min(turns - s.used + 1, r.limit), delay(s, r)
  end

  return leaky
end
