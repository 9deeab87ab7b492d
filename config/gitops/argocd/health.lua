-- Argo CD health of a RateLimitPolicy or a RateLimitEnforcer.
local status = obj.status or {}
if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "The manager has not seen this version yet" }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end
local function health(state, name)
  return { status = state, message = (conditions[name] or {}).message or "" }
end

if holds("Stalled") then
  return health("Degraded", "Stalled")
end
if not holds("Ready") then
  return health("Progressing", "Ready")
end
if holds("Degraded") then
  return health("Degraded", "Degraded")
end
return health("Healthy", "Ready")
