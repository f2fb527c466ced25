"""For servers of the official MCP SDK. It needs the extra `mcp`.

shared = Replicated(keep, tasks=["report"])
server = MCPServer("zen", extensions=[shared], subscriptions=shared.bus)
"""

from ._bus import Bus
from ._call import Call, current_call
from ._extension import Replicated, TaskOptions
from ._session import Session, State, open_session

__all__ = [
    "Bus",
    "Call",
    "Replicated",
    "Session",
    "State",
    "TaskOptions",
    "current_call",
    "open_session",
]
