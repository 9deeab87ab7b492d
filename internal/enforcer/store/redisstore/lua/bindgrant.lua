-- Binds the ID of a grant to its terms, unless it is bound already.
--
--   KEYS[1]  A string with the terms.
--   ARGV     The terms, and for how many ms they are remembered.
--   reply    The terms that the ID is bound to.
local bound = named('MGET', KEYS[1])[1]
if not bound then named('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return bound or ARGV[1]
