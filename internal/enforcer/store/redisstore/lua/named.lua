-- named is call with an error that names the command, as that of Redis 7.0 does not.
local function named(command, ...)
  local ok, reply = pcall(call, command, ...)
  if not ok then error({err = command .. ': ' .. tostring(type(reply) == 'table' and reply.err or reply)}) end
  return reply
end

