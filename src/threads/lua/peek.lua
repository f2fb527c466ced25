-- Describes a thread without reading its turns, so also one that has lost them.
-- Returns: ok, description, preview | missing | damaged

local t, preview = open('preview')
if not t then
  return { preview }
end
return { 'ok', describe(t), preview }
