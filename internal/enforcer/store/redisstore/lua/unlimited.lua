-- Unlimited, for a tier that has nothing but history.
algorithms[0] = function()
  local function nothing() end
  return {
    load = function(key, _, r) return {key = key, rule = r}, true end,
    wait = function() return 0 end,
    left = function(_, r) return r.limit, 0 end,
    add = nothing, refund = nothing, save = nothing,
  }
end

