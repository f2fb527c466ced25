"""The work that each MCP client starts with one process and continues with another."""

OPENING = [
    {"role": "system", "content": "Answer briefly."},
    {"role": "user", "content": "Why does 数据库 time out? 🤔"},
    {"role": "assistant", "content": 'The pool holds one connection:\n"size = 1".'},
]
SEQUEL = [
    {"role": "user", "content": "What should it hold?"},
    {"role": "assistant", "content": "Sixteen."},
]

STATE = {"done": ["lint", "数据库"], "pool": 16, "share": 0.5, "blocked": None}
SUMMARY = {
    "topics": ["Timeouts"],
    "decisions": ["Hold sixteen connections."],
    "next_steps": ["Measure again."],
    "key_files": ["src/pool.rs"],
}

# The first name has to be escaped in a URI, and the second content is not UTF-8.
NOTES_NAME, NOTES = "notes/数据库 #1 100%.md", "# Plan 🤔\r\nRaise the pool's size.\n"
DUMP_NAME, DUMP = "dumps/heap.bin", bytes(range(256)) * 4
