-- A ban is part of its counter's value, as counter.lua describes.
local function readBan(s, value)
  local denials, spanEnd, ends = parse(BAN, value, FIELDS_SIZE + 1)
  if spanEnd > 0 or ends > 0 then
    s.ban = {denials = denials, spanEnd = spanEnd, ends = ends}
  end
end

local function countDenial(s, r)
  local ban = s.ban or {denials = 0, spanEnd = 0, ends = 0}
  if now < ban.ends then return end
  if now >= ban.spanEnd then
    ban.denials, ban.spanEnd = 0, now + r.banWithin
  end
  ban.denials = ban.denials + 1
  if ban.denials >= r.banAfter then
    ban.denials, ban.spanEnd, ban.ends = 0, 0, now + r.banFor
  end
  s.ban, s.changed, s.written = ban, true, now
end

local function rewindBan(ban, lag)
  ban.spanEnd, ban.ends = math.max(ban.spanEnd - lag, 0), math.max(ban.ends - lag, 0)
end

-- withBan appends the ban to a state's fields, and makes its expiry cover the ban.
local function withBan(s, fields, expiry)
  local ban = s.ban
  if not ban then return fields .. pack(BAN, 0, 0, 0), expiry end
  return fields .. pack(BAN, ban.denials, ban.spanEnd, ban.ends), math.max(expiry, ban.spanEnd, ban.ends)
end
