-- Shows that a partition is served, and in this format.
-- Returns: ok, its marker

return { 'ok', MARKER }
