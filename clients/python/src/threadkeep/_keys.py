"""Idempotency keys for work that may be done again from its start, such as a tool call."""

import json
from collections import Counter
from contextvars import ContextVar
from hashlib import sha256


class Once:
    """Gives each write the key that it had the time before."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._seen: Counter[str] = Counter()

    def key_for(self, *write: object) -> str:
        # By content and not by position, since a repeat may skip what is done.
        digest = sha256(json.dumps([self._key, write], sort_keys=True).encode()).hexdigest()[:32]
        self._seen[digest] += 1
        return f"{digest}-{self._seen[digest]}"


ONCE: ContextVar[Once | None] = ContextVar("threadkeep_once", default=None)
"""That of the tool call in progress."""
