-- Marks a write that is no append, for followers and for replicas that keep turns. It comes after `remember`.
local function note_edit(t, fields)
  put(fields, 'changed', struct.pack('>Bd', 0, t.revision))
  put(fields, 'marks', '\0')
end

