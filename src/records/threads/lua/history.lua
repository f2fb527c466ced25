-- Reads what a history is built from.
-- ARGV: the three arguments of `window`, 1 to renew
-- Returns: ok, window | missing | damaged | cold

local t, word = open_whole('owner')
if not t then
  return { word }
end
if ARGV[7] == '1' then
  save(t, {})
end
return { 'ok', window(t, 4) }
