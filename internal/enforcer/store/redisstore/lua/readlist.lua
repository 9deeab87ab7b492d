-- Reads a page of a list.
--
--   ARGV     The version that the caller knows, the time after which the page's entries end, and its size.
--            Entries that end together stay on one page.
--   reply    A line with the list's epoch and version, whether it has overflowed, and the time at which
--            the next page starts, or 0. Then a line for each entry: its end, its name and its document.
local lines, more = {''}, 0
if version ~= tonumber(ARGV[1]) then
  local after = '(' .. digits(math.max(now, tonumber(ARGV[2])))
  more = tonumber(call('ZRANGE', ends, after, '+inf', 'BYSCORE', 'LIMIT', digits(ARGV[3] - 1), '1', 'WITHSCORES')[2] or 0)
  local page = call('ZRANGE', ends, after, more > 0 and digits(more) or '+inf', 'BYSCORE', 'WITHSCORES')
  for i = 1, #page, 2 do
    local document = call('HMGET', documents, page[i])[1]
    if document then lines[#lines + 1] = digits(tonumber(page[i + 1])) .. ' ' .. page[i] .. ' ' .. document end
  end
end
lines[1] = format('%d %d %s %d', epoch, version, tostring(overflow > now), more)
return table.concat(lines, '\n')
