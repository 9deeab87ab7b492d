-- Writes the sums and the history of a batch, and returns its reply.
for k, cost in pairs(refused) do
  local rule, sum = parse('<' .. SUM, ARGV[2], (k - 1) * SUM_SIZE + 1)
  if cost < sum then cover(k, rules[rule], sum - cost) else covered[k] = true end
end

local writing = 0

local function writeSums()
  for k = writing + 1, summed do
    local fields, expiry = covered[k], expiries[k]
    writing = k
    if fields and fields ~= true then
      if expiry then write(keys[k], fields, false, expiry) else call('SETRANGE', keys[k], '0', fields) end
    end
  end
end

repeat
  local ok, err = pcall(writeSums)
  if not ok then fail(writing, err) end
until ok

-- History is written last, as a charge on a counter that has failed was not made.
local entries, nextEntry = ARGV[4], 1

local function recordAll()
  local last = #keys + 1
  while nextEntry <= #entries do
    local k, hash, index, day, requests, cost, expires
    k, hash, index, day, requests, cost, expires, nextEntry = parse(ENTRY, entries, nextEntry)
    k, writing = k < 0 and last + k or k, last + hash
    local change, denied = amendments[k], 0
    if change then requests, cost, denied = requests + change.requests, cost + change.cost, change.denied end
    if firstError and failed[k] then requests, cost = 0, 0 end
    if cost ~= 1 or denied > 0 then
      record(keys[writing], keys[last + index], day, expires, requests, cost, denied)
    elseif call('HINCRBY', keys[writing], day, '1') == 1 then
      enterOrUndo(keys[writing], keys[last + index], day, expires)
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
  answers[#answers + 1] = pack('<H', #indexes) .. table.concat(indexes) .. firstError
end
return pack('<d' .. string.rep('dd', summed), now, unpack(sums, 1, 2 * summed)) .. table.concat(answers)
