"""The tool call in progress."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.mcpserver.exceptions import ToolError

from .._client import AsyncThreadkeep
from .._keys import ONCE, Once
from .._transport import ERROR_BASE

Context = ServerRequestContext[Any, Any]


@dataclass(frozen=True)
class Call:
    keep: AsyncThreadkeep
    """Confined to the call's user, if it has one."""
    user: str | None
    key: str | None
    """The same for each time that the client sends this call, if it has said so."""
    context: Context

    @contextmanager
    def _entered(self, round_of_task: int = 0) -> Iterator[None]:
        # Each round of input has writes of its own.
        named = map((self.context.params or {}).get, ["name", "inputResponses", "requestState"])
        work = json.dumps([self.key, round_of_task, *named], sort_keys=True)
        once = Once(work) if self.key else None
        with ExitStack() as stack:
            stack.callback(_CALL.reset, _CALL.set(self))
            stack.callback(ONCE.reset, ONCE.set(once))
            stack.callback(ERROR_BASE.reset, ERROR_BASE.set(ToolError))
            yield


_CALL: ContextVar[Call] = ContextVar("threadkeep_call")


def current_call() -> Call:
    try:
        return _CALL.get()
    except LookupError:
        raise RuntimeError("This needs a tool call of a server that has Replicated.") from None
