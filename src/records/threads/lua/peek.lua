-- Describes a thread without reading its turns, so also one that has lost them.
-- Returns: ok, description, preview | cold, stub | missing | damaged

local found, word = fetch('preview')
if not found then
  return { word, word == 'cold' and find_row().entry }
end
return { 'ok', description(found[1], found[4]), found[3] }
