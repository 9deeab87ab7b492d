-- grant saves the counter at once, so that the grant's ID is remembered only if that has worked.
-- EXCEEDED says that it has been made before.
local function grant(k, r, amount, memory, receipt)
  if call('MGET', receipt)[1] then return bare(EXCEEDED) end
  if FULL then return bare(NO_MEMORY) end
  local s = states[k] or load(k, r)
  if r.pendingSpan and not s.pending then readPending(s, values[k], r.pendingSpan) end
  r.algorithm.add(s, r, 0)
  s.granted, s.expiry, absent[k] = math.min((s.granted or 0) + amount, MOST), false, nil
  r.algorithm.save(s, r)
  call('SET', receipt, '1', 'PX', digits(memory))
  return bare(FITS)
end

-- keepsGrant resets a counter that has been granted something, and reports whether it is one.
local function keepsGrant(k, r)
  local s = r and r.algorithm.takesGrants and (states[k] or load(k, r))
  if not s or not s.granted then return false end
  s.used, s.start, s.ban, s.pending, s.expiry, s.changed, values[k] = 0, now, nil, nil, false, true, false
  return true
end

