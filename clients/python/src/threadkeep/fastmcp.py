"""For FastMCP. It needs the extra `fastmcp`. Its tools use `threadkeep.mcp` as any others do.

server.add_extension(Replicated(keep, tasks=["report"]))
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager

from fastmcp import FastMCP
from fastmcp.server.extensions import MethodBinding, ServerExtension
from mcp.server.subscriptions import ListenHandler
from mcp.types import SubscriptionsListenRequestParams

from . import mcp
from ._client import AsyncThreadkeep
from .mcp._call import Context


class Replicated(ServerExtension):
    """As `threadkeep.mcp.Replicated`. It also takes over the server's subscriptions."""

    identifier = mcp.Replicated.identifier

    def __init__(
        self,
        keep: AsyncThreadkeep,
        *,
        tasks: Iterable[str] | Mapping[str, mcp.TaskOptions] = (),
        user: Callable[[Context], str | None] | None = None,
    ) -> None:
        self._shared = mcp.Replicated(keep, tasks=tasks, user=user)

    def methods(self) -> Sequence[MethodBinding]:
        return [
            MethodBinding(one.method, one.params_type, one.handler)
            for one in self._shared.methods()
        ]

    def lifespan(self) -> AbstractAsyncContextManager[None]:
        return self._shared.extension_lifespan()

    def _bind(self, server: FastMCP) -> None:
        super()._bind(server)
        # FastMCP's own hooks can neither outlive a request nor replace the bus.
        low, bus = server._mcp_server, self._shared.bus
        low.middleware.append(self._shared._around)  # type: ignore[arg-type]
        if low.subscriptions is not None:
            low.subscriptions = bus
            low.add_request_handler(
                "subscriptions/listen", SubscriptionsListenRequestParams, ListenHandler(bus)
            )
