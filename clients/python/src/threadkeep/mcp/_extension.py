"""The extension that makes a server's calls safe to repeat, and some of them tasks."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count
from typing import Any, cast
from uuid import uuid4

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.extension import Extension, ExtensionMiddleware, MethodBinding
from mcp.server.mcpserver.server import require_client_extension
from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR, INVALID_PARAMS
from mcp.types.jsonrpc import HEADER_MISMATCH

from .._client import AsyncThreadkeep
from ..errors import Invalid, NotFound, ThreadkeepError, TooLarge
from ._bus import Bus
from ._call import Call, Context
from ._protocol import TASKS, TaskParams, UpdateParams, details, heading
from ._worker import Worker

Next = Callable[[Context], Awaitable[Any]]

KEY = "threadkeep/idempotency_key"
# For how long a server that stops waits for its tasks.
GRACE_SECONDS = 20


@dataclass(frozen=True)
class TaskOptions:
    ttl: str | float | None = None
    """How long a task lives, with its result: 24 hours if omitted."""
    lease: str | float | None = None
    """How soon it fails when its process has died: 30 seconds if omitted."""
    required: bool = False
    """Refuse a client that does not have the extension. Otherwise it gets an ordinary call."""
    after_input: bool = False
    """For a tool that begins by asking: only the call that brings the answers becomes a task."""


def _subject(_: Context) -> str | None:
    token = get_access_token()
    # The client's id is no stand-in: all of its users would be one.
    if token and not token.subject:
        raise MCPError(INTERNAL_ERROR, "The token has no subject. Give Replicated a `user`.")
    return token.subject if token else None


class Replicated(Extension):
    """Gives each tool call its `current_call()`, and runs the tools that `tasks` names as tasks.

    `user` names a request's user, and may not leave that blank. Without it, the user is the subject
    of the request's access token, if there is one.
    """

    identifier = TASKS

    def __init__(
        self,
        keep: AsyncThreadkeep,
        *,
        tasks: Iterable[str] | Mapping[str, TaskOptions] = (),
        user: Callable[[Context], str | None] | None = None,
    ) -> None:
        names = [tasks] if isinstance(tasks, str) else tasks
        self._tasks = tasks if isinstance(tasks, Mapping) else dict.fromkeys(names, TaskOptions())
        self._keep, self._user = keep, user
        self._workers: set[Worker] = set()
        self.bus = Bus(keep)
        """For the server's `subscriptions`."""

    def methods(self) -> Sequence[MethodBinding]:
        kinds: dict[str, type[TaskParams]] = {
            "tasks/get": TaskParams,
            "tasks/update": UpdateParams,
            "tasks/cancel": TaskParams,
        }
        return [MethodBinding(method, kind, self._answer) for method, kind in kinds.items()]

    def middleware_layers(self) -> Sequence[ExtensionMiddleware]:
        return [self._around]

    @asynccontextmanager
    async def extension_lifespan(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self.bus._close()
            await asyncio.shield(self._drain())

    async def _drain(self) -> None:
        for patience in (GRACE_SECONDS, 5):
            if self._workers:
                await asyncio.wait([worker.done for worker in self._workers], timeout=patience)
            for worker in self._workers:
                worker.tool.cancel()

    def _call(self, context: Context) -> Call:
        user, key = (
            (self._user or _subject)(context),
            (context.params or {}).get("_meta", {}).get(KEY),
        )
        if key is not None and not (isinstance(key, str) and key.strip()):
            raise MCPError(INVALID_PARAMS, f"{KEY} must be a string that is not blank.")
        try:
            keep = self._keep.user(user) if self._user or user is not None else self._keep
        except ThreadkeepError as refusal:
            raise MCPError(INVALID_PARAMS, str(refusal)) from refusal
        return Call(keep, user, key, context)

    async def _answer(self, context: Context, params: TaskParams) -> dict[str, Any]:
        require_client_extension(context, TASKS)
        headers = getattr(context.request, "headers", {})
        if "mcp-method" in headers and headers.get("mcp-name") != params.task_id:
            raise MCPError(HEADER_MISMATCH, "The header Mcp-Name must be the taskId.")
        call = self._call(context)
        try:
            task = await call.keep.get_task(params.task_id)
            # A client with no user would reach anyone's by its id.
            if call.user is None and task.get("user_id") != call.keep._user:
                raise NotFound("The task was not found or has expired.")
            if context.method == "tasks/get":
                return {"resultType": "complete", **details(task)}
            if isinstance(params, UpdateParams):
                await call.keep.send_input(params.task_id, input_responses=params.input_responses)
            else:
                await call.keep.cancel_task(params.task_id)
        except ThreadkeepError as failure:
            is_clients = isinstance(failure, Invalid | NotFound | TooLarge)
            raise MCPError(
                INVALID_PARAMS if is_clients else INTERNAL_ERROR, str(failure)
            ) from failure
        return {"resultType": "complete"}

    async def _around(self, context: Context, call_next: Next) -> Any:
        if context.method == "subscriptions/listen":
            return await self.bus._serve(lambda: call_next(context))
        if context.method != "tools/call":
            return await call_next(context)
        call, params = self._call(context), context.params or {}
        if options := self._tasks.get(str(params.get("name"))):
            if options.required:
                require_client_extension(context, TASKS)
            client = context.session.client_capabilities
            is_due = not options.after_input or "inputResponses" in params
            if is_due and client and TASKS in (client.extensions or {}):
                return await self._start(call, options, call_next)
        with call._entered():
            return await call_next(context)

    async def _start(self, call: Call, options: TaskOptions, call_next: Next) -> dict[str, Any]:
        params = call.context.params or {}
        digest = sha256(json.dumps(params.get("arguments") or {}, sort_keys=True).encode())
        request = {"name": params["name"], "ttl": options.ttl, "lease": options.lease}
        request |= {
            "metadata": {"call_digest": digest.hexdigest()},
            "idempotency_key": call.key or uuid4().hex,
        }

        async def start() -> Any:
            task = await call.keep.call("create_task", **request)
            if task["created"]:
                worker = Worker(call.keep, task, lambda worker: _run(call, worker, call_next))
                self._workers.add(worker)
                worker.done.add_done_callback(lambda _: self._workers.discard(worker))
            return task

        try:
            # A client that hangs up must not leave a task with no worker.
            return {"resultType": "task", **heading(await asyncio.shield(start()))}
        except ThreadkeepError as failure:
            text = {"type": "text", "text": str(failure)}
            return {"resultType": "complete", "isError": True, "content": [text]}


class _Outlived:
    """The session of a request that has been answered. Progress becomes the task's status."""

    def __init__(self, session: Any, worker: Worker) -> None:
        self._session, self._worker = session, worker

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def report_progress(
        self, progress: float, total: float | None = None, message: str | None = None, **_: Any
    ) -> None:
        done = f"{progress:.15g}" + (f" of {total:.15g}" if total else "")
        self._worker.set_status(f"{message} ({done})" if message else done)

    send_progress_notification = report_progress


async def _run(call: Call, worker: Worker, call_next: Next) -> dict[str, Any]:
    """A tool that returns requests for input is called again with the answers, as by its client."""
    session = cast("Any", _Outlived(call.context.session, worker))
    context = replace(call.context.with_meta({"progressToken": 0}), session=session)
    rounds = count()
    while True:
        with replace(call, context=context)._entered(next(rounds)):
            result: dict[str, Any] = await call_next(context)
        if result.get("resultType") != "input_required":
            return result
        requests = result.get("inputRequests")
        responses = await (worker.ask(requests) if requests else asyncio.sleep(0.25, {}))
        again = {"inputResponses": responses, "requestState": result.get("requestState")}
        context = replace(context, params={**(context.params or {}), **again})
