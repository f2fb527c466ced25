"""Server-sent events."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2

# The server sends a comment every 15 seconds.
LONGEST_SILENCE = 30


class ThreadEvent(NamedTuple):
    name: str
    """`turn`, `run`, `chunk`, `changed` or `ended`."""
    data: Any
    id: str
    """Give it as `last_event_id` to go on from here."""


async def frames(response: httpx2.Response) -> AsyncIterator[ThreadEvent]:
    """Those with no data have no name. It ends where the stream ends or breaks."""
    unread = bytearray()
    with suppress(httpx2.TransportError):
        # Not by the library's lines, which also end at U+2028.
        async for piece in response.aiter_bytes():
            unread += piece
            if b"\n" not in piece:
                continue
            *whole, unread = unread.split(b"\n\n")
            for frame in whole:
                fields = dict(line.partition(": ")[::2] for line in frame.decode().split("\n"))
                name = fields.get("event", "message") if "data" in fields else ""
                yield ThreadEvent(
                    name, json.loads(fields.get("data", "null")), fields.get("id", "")
                )
