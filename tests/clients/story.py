"""The conversation that each MCP client starts with one process and continues with another."""

OPENING = [
    {"role": "system", "content": "Answer briefly."},
    {"role": "user", "content": "Why does 数据库 time out? 🤔"},
    {"role": "assistant", "content": 'The pool holds one connection:\n"size = 1".'},
]
SEQUEL = [
    {"role": "user", "content": "What should it hold?"},
    {"role": "assistant", "content": "Sixteen."},
]
