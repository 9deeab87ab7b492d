-- The charges that may yet be refunded, as memory/pending.go explains. They follow the ban as four
-- numbers: 0, the start of a span, the amount of that span and that of the one before. A counter
-- has them only while there are any. In a log they take the place of two dead entries, and no real
-- entry has an instant of 0.
local function readPending(s, value, span)
  local p = {span = span, from = now - now % span, recent = 0, earlier = 0, stored = false}
  s.pending = p
  if not value or #value < HEADER_SIZE + FIELDS_SIZE then return p end
  local mark, from, recent, earlier = parse(FIELDS, value, HEADER_SIZE + 1)
  p.stored = mark == 0
  if not p.stored or s.ends == 0 then return p end -- nothing is refunded of a fixed window that has ended
  if from > p.from then
    p.recent = recent + earlier
  elseif from == p.from then
    p.recent, p.earlier = recent, earlier
  elseif from >= p.from - span then
    p.earlier = recent
  end
  return p
end

local function pendingAmount(s)
  local p = s.pending
  return p and p.recent + p.earlier or 0
end

-- closePending takes off part of a charge that was made at an instant.
local function closePending(s, amount, at)
  local p = s.pending
  if at < p.from - p.span or s.ends and at < s.start then return end
  local field = at >= p.from and 'recent' or 'earlier'
  if p[field] > 0 then p[field], s.changed = math.max(p[field] - amount, 0), true end
end

-- withPending appends the pending charges to a state's fields and ban, and makes its expiry cover them.
local function withPending(s, header, expiry)
  local p = s.pending
  return header .. pack(FIELDS, 0, p.from, p.recent, p.earlier), math.max(expiry, p.from + 2 * p.span)
end

-- saveFields writes a counter that is nothing but its four numbers, and perhaps a ban, pending charges and a grant.
local function saveFields(s, fields, expiry)
  if s.pending and pendingAmount(s) > 0 then
    fields, expiry = withPending(s, withBan(s, fields, expiry))
  elseif s.granted then
    fields, expiry = withBan(s, fields, expiry)
    fields = fields .. pack(FIELDS, 0, 0, 0, 0)
  else
    if s.ban then fields, expiry = withBan(s, fields, expiry) end
    if s.pending and s.pending.stored then s.expiry = false end -- the value gets shorter
  end
  if s.granted then fields = fields .. pack(GRANTED, s.granted) end
  write(s.key, fields, s.expiry, expiry)
end

