-- SlidingWindowLog. Fields: at, used, first, count. The ban follows, and then count entries, of
-- which those from index first on were alive at the last write. An entry is an instant and the
-- running sum (used) before that instant's charges.
--
-- A short log is read and written whole. Of a long one only the entries that matter are read, and
-- only its end is written: s.tail holds the entries from index s.split on, which may have changed.
algorithms[5] = function()
  local log = {}
  local sub = string.sub
  local ENTRY, ENTRY_SIZE, SHORT, SHORT_END = '<I7I7', 14, 128, '1840'
  local MAX_LIMIT = 10000 -- wire.MaxLogLimit

  local function stored(s, from, to)
    return call('GETRANGE', s.key, digits(HEADER_SIZE + from * ENTRY_SIZE), digits(HEADER_SIZE + to * ENTRY_SIZE - 1))
  end

  local function entry(s, i)
    if i >= s.split then return parse(ENTRY, s.tail, (i - s.split) * ENTRY_SIZE + 1) end
    if i < SHORT then return parse(ENTRY, s.head, HEADER_SIZE + i * ENTRY_SIZE + 1) end
    return parse(ENTRY, stored(s, i, i + 1))
  end

  -- search finds the first live entry whose instant is at least at and whose sum is at least sum,
  -- and returns its index, instant and sum. It gallops, since that entry is nearly always close.
  local function search(s, at, sum)
    local low, high, step, foundAt, foundSum = s.first, s.count, 1, 0, s.used
    while low < high do
      local i = low + step - 1
      if i >= high then i = (low + high - (low + high) % 2) / 2 end
      local entryAt, entrySum = entry(s, i)
      if entryAt >= at and entrySum >= sum then
        high, foundAt, foundSum = i, entryAt, entrySum
      else
        low, step = i + 1, step * 2
      end
    end
    return low, foundAt, foundSum
  end

  -- trim drops the entries before an instant, and notes the sum before and the last instant of the rest.
  local function trim(s, horizon)
    local first, _, base = search(s, horizon, 0)
    if first < s.count then
      s.first, s.base, s.newest = first, base, entry(s, s.count - 1)
    else
      s.first, s.count, s.split, s.tail, s.used, s.base, s.newest = 0, 0, 0, '', 0, 0, 0
    end
  end

  function log.load(key, _, r)
    local head = call('GETRANGE', key, '0', SHORT_END)
    local s = {
      key = key, rule = r, changed = false, head = head, tail = '', split = 0,
      at = now, used = 0, first = 0, count = 0, base = 0, newest = 0,
    }
    if #head < HEADER_SIZE then return s end
    s.at, s.used, s.first, s.count = parse(FIELDS, head)
    readBan(s, head)
    if s.at < now then s.at = now end
    if s.count <= SHORT then
      s.tail = sub(head, HEADER_SIZE + 1, HEADER_SIZE + s.count * ENTRY_SIZE)
    else
      s.split = s.count
    end
    trim(s, s.at - r.window + 1)
    return s
  end

  function log.wait(s, r, need)
    local mustLeave = s.used + need - r.limit
    if mustLeave <= s.base then return 0 end
    return entry(s, search(s, 0, mustLeave) - 1) + r.window - s.at
  end

  function log.add(s, _, cost)
    if s.newest ~= s.at then
      s.tail, s.count, s.newest = s.tail .. pack(ENTRY, s.at, s.used), s.count + 1, s.at
    end
    s.used = s.used + (cost < MAX_LIMIT and cost or MAX_LIMIT)
  end

  function log.refund(s, _, amount, at)
    local i, foundAt, before = search(s, at, 0)
    if i == s.count or foundAt ~= at then return end
    if i < s.split then s.tail, s.split = stored(s, i, s.split) .. s.tail, i end
    local charged = (i + 1 < s.count and select(2, entry(s, i + 1)) or s.used) - before
    amount = math.min(amount, charged)
    local kept = amount < charged and i + 1 or i
    local parts = {sub(s.tail, 1, (kept - s.split) * ENTRY_SIZE)}
    for later = i + 1, s.count - 1 do
      local laterAt, sum = entry(s, later)
      parts[#parts + 1] = pack(ENTRY, laterAt, sum - amount)
    end
    s.tail, s.count, s.used = table.concat(parts), kept + #parts - 1, s.used - amount
    trim(s, 0)
  end

  function log.left(s, r)
    return r.limit - (s.used - s.base), s.newest > 0 and s.newest + r.window - s.at or 0
  end

  function log.save(s, r)
    local live = s.count - s.first
    if s.split > s.first and live >= s.first then
      local header, expiry = withBan(s, pack(FIELDS, s.at, s.used, s.first, s.count), s.newest + r.window)
      call('SETRANGE', s.key, digits(HEADER_SIZE + s.split * ENTRY_SIZE), s.tail)
      call('SETRANGE', s.key, '0', header)
      call('EXPIRE', s.key, lifetime(expiry))
      return
    end
    -- All live entries are at hand, or most of the stored ones are dead: write the live ones alone.
    local entries = s.split > s.first and stored(s, s.first, s.split) .. s.tail
      or sub(s.tail, (s.first - s.split) * ENTRY_SIZE + 1)
    local header, expiry = withBan(s, pack(FIELDS, s.at, s.used, 0, live), s.newest + r.window)
    call('SET', s.key, header .. entries, 'EX', lifetime(expiry))
  end

  return log
end
