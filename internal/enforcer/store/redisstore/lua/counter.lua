-- What the algorithms share. Each is the twin of one in package memory, which explains the
-- arithmetic, and is a table of functions over a state s and a rule r:
--
--   load(key, value, r)        the state, brought up to the present. One that reads its key
--                              itself also returns whether that exists. If the clock was set
--                              back, it rewinds the state, and s.lag says by how much
--   wait(s, r, need, longestWait) the time until need fits, or 0
--   add(s, r, cost, lease, ttl)
--   refund(s, r, amount, at, lease)  true if it must wait for another script
--   left(s, r, longestWait)       the cost that fits now, and the time until all is back
--   save(s, r)
--
-- An algorithm whose key grows with each charge has the field grows. Only such a one may call Redis
-- before save, and so raise an error there.
--
-- A counter is one key, so that it stays usable while its slot moves between Cluster nodes.
-- It starts with four numbers that belong to its algorithm. Three more may follow for a ban:
-- the denials so far, the end of the span in which they count, and the end of the ban.
-- After those and the four of pending.lua, a FixedWindow may have what it has been granted.
local pack, parse = struct.pack, struct.unpack
local FIELDS, FIELDS_SIZE = '<I7I7I7I7', 28
local BAN, HEADER_SIZE = '<I7I7I7', 49
local GRANTED, GRANTED_AT, GRANTED_END = '<I7', 78, 84
local MOST, EXACT = 2 ^ 50, 2 ^ 53

-- algorithms holds constructors, so that a batch pays only for those that it uses.
local algorithms = {}

-- muldiv returns the quotient and remainder of a * b / c. The quotient saturates at MOST.
local function muldiv(a, b, c)
  local q, r
  local product = a * b
  if product < EXACT then
    r = product % c
    q = (product - r) / c
  else
    -- Long multiplication, in the largest base that keeps each remainder exact.
    if c > MOST then return 0, 0 end -- only in a damaged counter, on which the loop would not end
    local _, bits = math.frexp(c)
    local base = 2 ^ (52 - bits)
    local br = b % c
    local bq = (b - br) / c
    q, r = 0, 0
    while a > 0 do
      local digit = a % base
      local sum, shifted = r + digit * br, br * base
      a, r, br = (a - digit) / base, sum % c, shifted % c
      q, bq = q + digit * bq + (sum - r) / c, bq * base + (shifted - br) / c
    end
  end
  if q >= MOST then return MOST, 0 end
  return q, r
end

-- write replaces a value with one that is no shorter. had is how long the key lives, if that is known.
-- Overwriting in place keeps the expiry, and costs Redis half as much as SET.
local function write(key, value, had, expiry)
  if had and expiry <= had then
    call('SETRANGE', key, '0', value)
  else
    call('SET', key, value, 'EX', lifetime(expiry))
  end
end

