"""The client of Threadkeep. `threadkeep.mcp` has what an MCP server needs besides."""

from ._client import AsyncThreadkeep
from ._events import ThreadEvent
from ._pages import AsyncPages, Pages
from ._run import AsyncRun, AsyncThread, RunOptions
from ._sync import Run, Thread, Threadkeep
from .errors import (
    Conflict,
    Damaged,
    Forbidden,
    Invalid,
    NotFound,
    OutcomeUnknown,
    RateLimited,
    StoreFull,
    ThreadkeepError,
    TooLarge,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "AsyncPages",
    "AsyncRun",
    "AsyncThread",
    "AsyncThreadkeep",
    "Conflict",
    "Damaged",
    "Forbidden",
    "Invalid",
    "NotFound",
    "OutcomeUnknown",
    "Pages",
    "RateLimited",
    "Run",
    "RunOptions",
    "StoreFull",
    "Thread",
    "ThreadEvent",
    "Threadkeep",
    "ThreadkeepError",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]
