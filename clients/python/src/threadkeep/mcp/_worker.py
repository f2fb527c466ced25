"""Runs a tool call in this process while holding its task."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR

from .. import types as t
from .._client import AsyncThreadkeep
from .._transport import seconds
from ..errors import Conflict, NotFound, ThreadkeepError

logger = logging.getLogger("threadkeep")

# Between two reports, and before a call is tried again.
PAUSE_SECONDS = 0.1
# Of any characters, so many fit into a status message.
MESSAGE_CHARACTERS = 1024


def _failure(message: str) -> dict[str, Any]:
    return {"error": {"code": INTERNAL_ERROR, "message": message}}


class Worker:
    def __init__(
        self,
        keep: AsyncThreadkeep,
        task: t.CreatedTask,
        tool: Callable[["Worker"], Coroutine[Any, Any, dict[str, Any]]],
    ) -> None:
        self._keep, self._id, self._lease = keep, task["task_id"], seconds(task["lease"])
        self._report = partial(keep.call, "report_progress", self._id, token=task["token"])
        self._finish = partial(keep.call, "finish_task", self._id, token=task["token"])
        self._message: str | None = None
        self._said, self._heard = asyncio.Event(), asyncio.Event()
        self._responses: dict[str, Any] = {}
        self._rounds = self._revision = 0
        self._is_cancelled = False
        self.tool = asyncio.create_task(tool(self))
        self.done = asyncio.create_task(self._run())

    def set_status(self, message: str) -> None:
        self._message = message[:MESSAGE_CHARACTERS]
        self._said.set()

    async def ask(self, requests: Mapping[str, Any]) -> dict[str, Any]:
        """A task asks a key only once, and a tool may do so in each round."""
        self._rounds += 1
        keys = {key: f"{self._rounds}:{key}" for key in requests}
        await self._report(input_requests={keys[key]: request for key, request in requests.items()})
        while not all(key in self._responses for key in keys.values()):
            await self._heard.wait()
            self._heard.clear()
        return {key: self._responses[own] for key, own in keys.items()}

    async def _run(self) -> None:
        holding = [asyncio.create_task(self._hold(step)) for step in (self._renew, self._listen)]
        try:
            try:
                await self._finish(**await self._outcome(), status_message=self._message)
            except (Conflict, NotFound):
                raise
            except (ThreadkeepError, ValueError) as failure:
                await self._finish(**_failure(f"The tool's result could not be stored. {failure}"))
        except ThreadkeepError as failure:
            logger.warning("A task's outcome was not stored: %s", failure)
        finally:
            for one in holding:
                one.cancel()

    async def _outcome(self) -> dict[str, Any]:
        await asyncio.wait([self.tool])
        if self.tool.cancelled():
            return (
                {"cancelled": True}
                if self._is_cancelled
                else _failure("The server stopped before the tool had finished.")
            )
        if isinstance(failure := self.tool.exception(), MCPError):
            return {"error": failure.error.model_dump(mode="json", exclude_none=True)}
        if failure:
            logger.error("A task's tool failed.", exc_info=failure)
            return _failure("The tool failed.")
        return {"result": self.tool.result()}

    async def _hold(self, step: Callable[[], Coroutine[Any, Any, t.Task]]) -> None:
        """Repeats a step until the task is no longer this worker's, and then stops the tool."""
        while not self.done.done():
            try:
                task = await step()
            except (Conflict, NotFound):
                break
            except ThreadkeepError:
                await asyncio.sleep(PAUSE_SECONDS)
                continue
            self._responses |= task["input_responses"]
            self._heard.set()
            if task["status"] not in ("working", "input_required"):
                break
            if task["cancel_requested"] and not self._is_cancelled:
                self._is_cancelled = True
                self.tool.cancel()
        self.tool.cancel()

    async def _renew(self) -> t.Task:
        await asyncio.sleep(min(PAUSE_SECONDS, self._lease / 6))
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._said.wait(), self._lease / 6)
        self._said.clear()
        task: t.Task = await self._report(status_message=self._message)
        return task

    async def _listen(self) -> t.Task:
        task = await self._keep.get_task(self._id, wait=20, after_revision=self._revision)
        # A replica that is stopping answers at once.
        await asyncio.sleep(PAUSE_SECONDS * (task["revision"] == self._revision))
        self._revision = task["revision"]
        return task
