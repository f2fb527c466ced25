-- Shows that a partition is served, and in this format.
-- KEYS: format
-- Returns: ok | format

return { format_changed() and 'format' or 'ok' }
