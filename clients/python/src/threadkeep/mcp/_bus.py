"""Changes that subscribers hear on every replica."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import TypeVar

import anyio
from mcp.server.subscriptions import InMemorySubscriptionBus, ServerEvent
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import event_from_wire, event_to_notification
from mcp.types import INTERNAL_ERROR

from .._client import AsyncThreadkeep
from ..errors import ThreadkeepError

T = TypeVar("T")

TOPIC = "mcp"


class Bus:
    """The SDK's `SubscriptionBus`. One stream serves all of this process's subscribers."""

    def __init__(self, keep: AsyncThreadkeep) -> None:
        self._keep, self._local = keep, InMemorySubscriptionBus()
        self._listening: tuple[asyncio.Task[str], asyncio.Event] | None = None

    async def publish(self, event: ServerEvent) -> None:
        told: dict[str, object] = {"method": event_to_notification(event, {}).method}
        if uri := getattr(event, "uri", None):
            told["params"] = {"uri": uri}
        await self._keep.publish(topic=TOPIC, event=told)

    def subscribe(self, listener: Callable[[ServerEvent], None]) -> Callable[[], None]:
        self._listen()
        return self._local.subscribe(listener)

    def _listen(self) -> tuple[asyncio.Task[str], asyncio.Event]:
        if self._listening is None or self._listening[0].done():
            is_open = asyncio.Event()
            # It outlives the request that has needed it first.
            self._listening = Context().run(asyncio.create_task, self._forward(is_open)), is_open
        return self._listening

    async def _forward(self, is_open: asyncio.Event) -> str:
        """Gives the reason for its end."""
        try:
            async with self._keep.listen(TOPIC) as events:
                is_open.set()
                async for told in events:
                    is_known = isinstance(told, dict) and isinstance(told.get("params", {}), dict)
                    if is_known and (
                        event := event_from_wire(str(told.get("method")), told.get("params"))
                    ):
                        await self._local.publish(event)
        except ThreadkeepError as failure:
            return str(failure)
        return ""

    async def _serve(self, subscription: Callable[[], Awaitable[T]]) -> T:
        """Begins a subscription only once the bus listens, and ends it if the bus stops."""
        listening, is_open = self._listen()
        with anyio.CancelScope() as scope:

            def stop(_: object) -> None:
                scope.cancel()

            listening.add_done_callback(stop)
            try:
                await is_open.wait()
                return await subscription()
            finally:
                listening.remove_done_callback(stop)
        raise MCPError(
            INTERNAL_ERROR,
            "The server is stopping." if listening.cancelled() else listening.result(),
        )

    def _close(self) -> None:
        if self._listening:
            self._listening[0].cancel()
