-- FixedWindow. Fields: start, used, end, and when it was written, or 0. An end of 0 means that no window is open.
algorithms[3] = function()
  local fixed = {takesGrants = true}

  function fixed.load(key, value, r)
    local s = {key = key, rule = r, changed = false, expiry = false, used = 0, start = 0, ends = 0}
    if not value then return s end
    local start, used, ends, written = parse(FIELDS, value)
    if written > now or start > now then
      s.lag = math.max(written, start) - now
      if r.periodEnd == 0 then
        start, ends = start - s.lag, ends - s.lag
      elseif start > now then
        start, ends = now, math.min(ends, r.periodEnd)
      end
    end
    if now < ends then
      s.expiry, s.used, s.start, s.ends = ends, used, start, ends
      if #value >= GRANTED_END then s.granted = parse(GRANTED, value, GRANTED_AT) end
    end
    return s
  end

  function fixed.wait(s, r, need)
    if s.used + need <= r.limit + (s.granted or 0) then return 0 end
    return s.ends - now
  end

  function fixed.add(s, r, cost)
    if s.ends == 0 then
      s.start, s.ends = now, r.periodEnd > 0 and r.periodEnd or now + r.window
    end
    local used = s.used + cost
    s.used = used < MOST and used or MOST
  end

  function fixed.refund(s, _, amount, at)
    if at >= s.start then s.used = math.max(s.used - amount, 0) end
  end

  function fixed.left(s, r)
    return r.limit + (s.granted or 0) - s.used, (s.used > 0 or s.granted) and s.ends - now or 0
  end

  function fixed.save(s)
    saveFields(s, pack(FIELDS, s.start, s.used, s.ends, now), s.ends)
  end

  return fixed
end

-- SlidingWindowCounter. Fields: at, used, start, earlier.
algorithms[4] = function()
  local sliding = {}

  function sliding.load(key, value, r)
    local at, used, start, earlier, expiry = now, 0, 0, 0, false
    if value then
      at, used, start, earlier = parse(FIELDS, value)
      expiry = start + 2 * r.window
      if at > now then
        start = math.max(start - (at - now), 0)
      elseif now >= expiry then
        used, earlier = 0, 0
      elseif now >= start + r.window then
        used, earlier, start = 0, used, start + r.window
      end
    end
    return {key = key, rule = r, changed = false, expiry = expiry, lag = at > now and at - now, used = used, start = start, earlier = earlier}
  end

  function sliding.wait(s, r, need)
    local room, fading, gone = r.limit - need - s.used, s.earlier, s.start + r.window
    if room < 0 then room, fading, gone = r.limit - need, s.used, gone + r.window end
    if fading <= room then return 0 end
    local wait = gone - muldiv(room, r.window, fading) - now
    return wait > 0 and wait or 0
  end

  function sliding.add(s, _, cost)
    if s.used == 0 and s.earlier == 0 then s.start = now end
    local used = s.used + cost
    s.used = used < MOST and used or MOST
  end

  function sliding.refund(s, r, amount, at)
    if at >= s.start then
      s.used = math.max(s.used - amount, 0)
    elseif at >= s.start - r.window then
      s.earlier = math.max(s.earlier - amount, 0)
    end
  end

  function sliding.left(s, r)
    local remaining, reset = r.limit - s.used, 0
    if s.earlier > 0 then
      reset = s.start + r.window - now
      local weighted, rest = muldiv(s.earlier, reset, r.window)
      remaining = remaining - weighted - (rest > 0 and 1 or 0)
    end
    if s.used > 0 then reset = s.start + 2 * r.window - now end
    return remaining, reset
  end

  function sliding.save(s, r)
    saveFields(s, pack(FIELDS, now, s.used, s.start, s.earlier), s.start + 2 * r.window)
  end

  return sliding
end
