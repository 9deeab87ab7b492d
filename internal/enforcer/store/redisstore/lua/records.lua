-- The operations on keys other than counters: history, receipts, tickets and commits.

-- extend runs the operations that have a second key. batch.lua says what more holds.
local function extend(kind, k, r, amount, detail, more)
  local second, day, requests, denied = parse('<hc2dd', more)
  second = keys[#keys + 1 + second]
  if kind == GRANT then return grant(k, r, amount, detail, second) end
  if FULL then return bare(NO_MEMORY) end
  record(keys[k], second, day, detail, requests, amount, denied)
  return bare(FITS)
end

-- manage opens a ticket, deletes a ticket or a counter, or claims a ticket that was never opened.
-- EXCEEDED says that there was nothing to delete, or that the ticket has been claimed before.
local function manage(kind, k, r, amount)
  if kind == DELETE then
    if keepsGrant(k, r) then return bare(FITS) end
    states[k], values[k] = nil, false
    return bare(call('DEL', keys[k]) == 1 and FITS or EXCEEDED)
  elseif kind == CLAIM and call('MGET', keys[k])[1] == '0' then
    return bare(EXCEEDED)
  elseif FULL then
    return bare(kind == OPEN and NO_MEMORY or FITS)
  end
  if kind == OPEN then
    call('SET', keys[k], '1', 'PX', digits(amount), 'NX') -- it may come late, after a CLAIM
  else
    call('SET', keys[k], '0', 'PX', digits(amount))
  end
  return bare(FITS)
end

-- A writer's key holds the number of its last commit in 16 digits, and then a byte for each of that
-- commit's codes. committed returns those if the commit has run, so that it is not run again.
local function committed(k, number)
  local last = call('MGET', keys[k])[1]
  return last and string.sub(last, 1, 16) >= format('%016d', number) and string.sub(last, 17)
end

local function commit(k, number, codes)
  call('SET', keys[k], format('%016d', number) .. codes, 'EX', '604800')
end

