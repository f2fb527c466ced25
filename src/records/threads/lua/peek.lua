-- Describes a thread without reading its turns, so also one that has lost them.
-- Returns: ok, description, preview | cold, stub | missing | damaged

local t, preview = open('preview')
if not t then
  return { preview, preview == 'cold' and find_row().entry }
end
return { 'ok', describe(t), preview }
