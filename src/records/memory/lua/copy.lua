-- Copies a memory for the ledger: its row, its end, its owner, its tags and its body.

local row, m = find_row(), read()
if row and m then
  return { 'ok', advance(NOW), m.ends, user_in(row), { row, int(m.ends), m.owner, m.tags, m.body } }
end
return (row or m) and { 'torn' } or { 'ok', advance(NOW), 0, '', {} }
