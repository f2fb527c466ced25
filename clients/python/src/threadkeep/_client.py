"""The client, and its calls that are more than one request with JSON."""

import asyncio
import io
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from copy import copy, deepcopy
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar, cast
from uuid import uuid4

import httpx2
from typing_extensions import Self, Unpack

from . import types as t
from ._api import ROUTES, AsyncApi
from ._events import LONGEST_SILENCE, ThreadEvent, frames
from ._keys import ONCE, Once
from ._run import AsyncThread
from ._transport import Request, Transport, error, seconds
from .errors import Conflict, Forbidden, Invalid, NotFound, Unavailable

T = TypeVar("T")

PIECE_BYTES = 1 << 20
# How often an update is tried while others keep changing its value.
UPDATES = 64
# How often a download goes on after a break.
RESUMPTIONS = 8
# No value has this version.
NO_VERSION = 2**53 - 1


def _checked_user(user_id: object) -> str:
    if not isinstance(user_id, str) or not user_id.strip():
        raise error(Invalid, "The user is blank or None; name the user.", "user_id")
    return user_id


class AsyncThreadkeep(AsyncApi):
    """A client for asyncio. Make one and share it.

    `url` is one replica's or several, as a list or between commas, and `key` an API key. A call is
    tried for `deadline` seconds. `http` makes the HTTP client, for settings such as certificates.
    """

    def __init__(
        self,
        url: str | Sequence[str] = "http://localhost:7411",
        key: str | None = None,
        *,
        deadline: float = 30,
        http: Callable[[], httpx2.AsyncClient] | None = None,
    ) -> None:
        self._transport = Transport(url, key, deadline, http)
        self._user: str | None = None
        self._once: Once | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the connections, which all clients that were made from this one share."""
        await self._transport.close()

    def user(self, user_id: str | None) -> Self:
        """The same client, confined to one user. It refuses a blank one, and None."""
        pinned = copy(self)
        pinned._user = self._own_user(user_id)
        return pinned

    def _own_user(self, user_id: object) -> str:
        if self._user not in (None, user := _checked_user(user_id)):
            raise error(Forbidden, "This client is confined to another user.", "user_id")
        return user

    def once(self, key: str) -> Self:
        """The same client for one attempt at some work. Under one `key`, its writes apply once."""
        if not key.strip():
            raise error(Invalid, "The key is blank.", "key")
        keyed = copy(self)
        keyed._once = Once(key)
        return keyed

    def _repeatable_key(self, *write: object) -> str | None:
        once = self._once or ONCE.get()
        return once.key_for(self._user, *write) if once else None

    def thread(
        self, continuation_id: str | None = None, **new: Unpack[t.CreateThreadRequest]
    ) -> AsyncThread:
        """The thread with this id or, if that is None or empty, one that its first run makes."""
        return AsyncThread(self, continuation_id, new, self._repeatable_key)

    def _request(
        self, operation: str, path: Sequence[str | int], given: Mapping[str, Any]
    ) -> Request:
        arguments, (*_, takes_key, takes_user) = dict(given), ROUTES[operation]
        if operation == "erase_user":
            self._own_user(path[0])
        if takes_user and (self._user or "user_id" in arguments):
            arguments["user_id"] = self._own_user(arguments.get("user_id", self._user))
        if takes_key and not arguments.get("idempotency_key"):
            arguments["idempotency_key"] = (
                self._repeatable_key(operation, path, arguments) or uuid4().hex
            )
        if operation == "create_task" and not arguments.get("token"):
            arguments["token"] = uuid4().hex
        waits_for_run = arguments.get("on_busy") == "wait" and (arguments.get("lease") or 30)
        return Request(
            operation, path, arguments, wait=seconds(waits_for_run or arguments.get("wait") or 0)
        )

    async def call(self, operation: str, /, *path: str | int, **arguments: Any) -> Any:
        """Calls an operation by its name. For a list, that gives one page."""
        return (await self._transport.send(self._request(operation, path, arguments))).json()

    async def turns(
        self, continuation_id: str, after_seq: int = 0
    ) -> AsyncIterator[t.ConversationTurn]:
        """All of a thread's turns, the oldest first."""
        while True:
            page = await self.get_thread(continuation_id, after_seq=after_seq, limit=1000)
            for turn in page["turns"]:
                yield turn
                after_seq = turn["seq"]
            if not page["has_more"]:
                return

    async def update_state(
        self, session_id: str, key: str, update: Callable[[Any], T], default: Any = None
    ) -> T:
        """Replaces a value by what `update` makes of it, and gives that.

        No other write comes in between: if one did, `update` is called again.
        """
        return await self._update_state(
            session_id, key, lambda old: asyncio.sleep(0, update(old)), default
        )

    async def _update_state(
        self, session_id: str, key: str, update: Callable[[Any], Awaitable[T]], default: Any
    ) -> T:
        repeatable = self._repeatable_key("update_state", session_id, key)
        write = repeatable or uuid4().hex

        async def put(value: object, version: int) -> t.StateValue | None:
            try:
                return await self.set_state(
                    session_id,
                    key,
                    value=value,
                    expected_version=version,
                    computed=bool(repeatable),
                    idempotency_key=write,
                )
            except Conflict as conflict:
                if conflict.field != "expected_version":
                    raise
                return None

        for attempt in range(UPDATES):
            try:
                found = await self.get_state(session_id, key)
                old, version = found["value"], found["version"]
            except NotFound as missing:
                if missing.field != "key":
                    raise
                old, version = deepcopy(default), 0
            # A write that cannot apply gets the value of an earlier attempt, if there was one.
            earlier = repeatable and await put(None, NO_VERSION)
            if stored := earlier or await put(await update(old), version):
                return cast("T", stored["value"])
            await asyncio.sleep(random.uniform(0, 0.005 * 2 ** min(attempt, 6)))
        raise error(Conflict, "The value kept changing, and was not updated.", "key")

    async def upload_artifact(
        self,
        session_id: str,
        name: str,
        content: bytes | IO[bytes] | Iterable[bytes],
        **arguments: Unpack[t.UploadArtifactRequest],
    ) -> t.Artifact:
        """Writes a file. What cannot be read twice goes by way of a temporary file."""
        with SpooledTemporaryFile(PIECE_BYTES) as spool:
            file: Any = io.BytesIO(content) if isinstance(content, bytes | bytearray) else content
            if not (hasattr(file, "seekable") and file.seekable()):
                for_spool, file = file, spool
                await asyncio.to_thread(lambda: sum(map(spool.write, for_spool)))
                file.seek(0)
            start = file.tell()

            async def pieces() -> AsyncIterator[bytes]:
                file.seek(start)
                while piece := await asyncio.to_thread(file.read, PIECE_BYTES):
                    yield piece

            async def upload(given: Mapping[str, Any]) -> t.Artifact:
                request = self._request("upload_artifact", [session_id, name], given)
                request.content = pieces
                return cast("t.Artifact", (await self._transport.send(request)).json())

            try:
                return await upload(arguments)
            except Conflict as conflict:
                if conflict.field != "idempotency_key" or arguments.get("idempotency_key"):
                    raise
            # A repeat of the work has come to other bytes.
            return await upload({**arguments, "idempotency_key": uuid4().hex})

    async def download_artifact(
        self, session_id: str, name: str, **arguments: Unpack[t.DownloadArtifactRequest]
    ) -> AsyncIterator[bytes]:
        """A file's bytes. After a break it goes on from there, with the same version."""
        request, read = self._request("download_artifact", [session_id, name], arguments), 0
        request.is_stream = True
        for _ in range(RESUMPTIONS):
            response = await self._transport.send(request)
            try:
                async for piece in response.aiter_bytes():
                    read += len(piece)
                    yield piece
                return
            except httpx2.TransportError:
                version = response.headers["ETag"].removeprefix("W/").strip('"')
                request.arguments = {**request.arguments, "expected_version": version}
                request.headers["Range"] = f"bytes={read}-"
            finally:
                await response.aclose()
        raise error(Unavailable, "The download kept breaking off.")

    async def _open(
        self, operation: str, path: Sequence[str], arguments: Mapping[str, Any]
    ) -> httpx2.Response:
        request = self._request(operation, path, arguments)
        request.is_stream, request.wait = True, LONGEST_SILENCE
        return await self._transport.send(request)

    @asynccontextmanager
    async def follow(
        self, continuation_id: str, **arguments: Unpack[t.FollowThreadRequest]
    ) -> AsyncIterator[AsyncIterator[ThreadEvent]]:
        """A thread's events from now on, until it ends. None is missed if a replica stops."""
        response = await self._open("follow_thread", [continuation_id], arguments)

        async def events() -> AsyncIterator[ThreadEvent]:
            nonlocal response
            while True:
                async for event in frames(response):
                    if event.id:
                        arguments["last_event_id"] = event.id
                    if event.name:
                        yield event
                    if event.name == "ended":
                        return
                await response.aclose()
                await asyncio.sleep(random.uniform(0, 0.2))
                response = await self._open("follow_thread", [continuation_id], arguments)

        try:
            yield events()
        finally:
            await response.aclose()

    @asynccontextmanager
    async def listen(self, topic: str) -> AsyncIterator[AsyncIterator[Any]]:
        """A topic's events from now on. It raises `Unavailable` when it may have missed one."""
        response = await self._open("listen", [], {"topic": topic})

        async def events() -> AsyncIterator[Any]:
            async for event in frames(response):
                if event.name:
                    yield event.data
            raise error(Unavailable, "The stream has ended, and events may have been missed.")

        try:
            yield events()
        finally:
            await response.aclose()
