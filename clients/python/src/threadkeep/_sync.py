"""The client for code that blocks. It runs the other one on a loop in a thread of its own."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, contextmanager
from copy import copy
from typing import IO, TYPE_CHECKING, Any, TypeVar

import httpx2
from typing_extensions import Self, Unpack

from . import types as t
from ._api import Api
from ._client import AsyncThreadkeep
from ._events import ThreadEvent
from ._run import AsyncRun, AsyncThread, Question, RunOptions, Turn

T = TypeVar("T")


_LOOPS: dict[int, asyncio.AbstractEventLoop] = {}


def _loop(process: int) -> asyncio.AbstractEventLoop:
    """A process that has been forked has none of its parent's threads, and gets a new one."""
    if process not in _LOOPS:
        loop = asyncio.new_event_loop()
        # Of threads that come here at once, one wins.
        if _LOOPS.setdefault(process, loop) is loop:
            threading.Thread(target=loop.run_forever, name="threadkeep", daemon=True).start()
    return _LOOPS[process]


def _wait(work: Awaitable[T]) -> T:
    async def awaited() -> T:
        return await work

    future = asyncio.run_coroutine_threadsafe(awaited(), _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


def _iterate(items: AsyncIterator[T]) -> Iterator[T]:
    while True:
        try:
            yield _wait(anext(items))
        except StopAsyncIteration:
            return


@contextmanager
def _stream(opening: AbstractAsyncContextManager[AsyncIterator[T]]) -> Iterator[Iterator[T]]:
    items = _wait(opening.__aenter__())
    try:
        yield _iterate(items)
    finally:
        _wait(opening.__aexit__(None, None, None))


class Threadkeep(Api):
    """As `AsyncThreadkeep`, whose methods it has. Any number of threads may share one."""

    def __init__(
        self,
        url: str | Sequence[str] = "http://localhost:7411",
        key: str | None = None,
        *,
        deadline: float = 30,
        http: Callable[[], httpx2.AsyncClient] | None = None,
    ) -> None:
        self._keep = AsyncThreadkeep(url, key, deadline=deadline, http=http)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _wait(self._keep.close())

    def _around(self, keep: AsyncThreadkeep) -> Self:
        other = copy(self)
        other._keep = keep
        return other

    def user(self, user_id: str | None) -> Self:
        return self._around(self._keep.user(user_id))

    def once(self, key: str) -> Self:
        return self._around(self._keep.once(key))

    def thread(
        self, continuation_id: str | None = None, **new: Unpack[t.CreateThreadRequest]
    ) -> "Thread":
        return Thread(self._keep.thread(continuation_id, **new))

    def call(self, operation: str, /, *path: str | int, **arguments: Any) -> Any:
        return _wait(self._keep.call(operation, *path, **arguments))

    def turns(self, continuation_id: str, after_seq: int = 0) -> Iterator[t.ConversationTurn]:
        return _iterate(self._keep.turns(continuation_id, after_seq))

    def update_state(
        self, session_id: str, key: str, update: Callable[[Any], T], default: Any = None
    ) -> T:
        return _wait(
            self._keep._update_state(
                session_id, key, lambda old: asyncio.to_thread(update, old), default
            )
        )

    def upload_artifact(
        self,
        session_id: str,
        name: str,
        content: bytes | IO[bytes] | Iterable[bytes],
        **arguments: Unpack[t.UploadArtifactRequest],
    ) -> t.Artifact:
        return _wait(self._keep.upload_artifact(session_id, name, content, **arguments))

    def download_artifact(
        self, session_id: str, name: str, **arguments: Unpack[t.DownloadArtifactRequest]
    ) -> Iterator[bytes]:
        return _iterate(self._keep.download_artifact(session_id, name, **arguments))

    def follow(
        self, continuation_id: str, **arguments: Unpack[t.FollowThreadRequest]
    ) -> AbstractContextManager[Iterator[ThreadEvent]]:
        return _stream(self._keep.follow(continuation_id, **arguments))

    def listen(self, topic: str) -> AbstractContextManager[Iterator[Any]]:
        return _stream(self._keep.listen(topic))


class Thread:
    def __init__(self, thread: AsyncThread) -> None:
        self._thread = thread

    @property
    def continuation_id(self) -> str | None:
        return self._thread.continuation_id

    def run(self, question: Question, **options: Unpack[RunOptions]) -> "Run":
        return Run(self._thread.run(question, **options))


class Run:
    """As `AsyncRun`. Its lease is renewed however long the block keeps its own thread busy."""

    continuation_id: str
    run_id: str
    text: str
    history: t.History
    messages: list[Any]
    replayed: bool
    answer: t.ConversationTurn | None

    def __init__(self, run: AsyncRun) -> None:
        self._run = run

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return getattr(self._run, name)

    def __enter__(self) -> Self:
        _wait(self._run.__aenter__())
        return self

    def __exit__(self, kind: object, raised: BaseException | None, trace: object) -> bool:
        return _wait(self._run.__aexit__(kind, raised, trace))

    def write(self, chunk: str | Turn) -> None:
        _wait(self._run.write(chunk))

    def add(self, *turns: Turn) -> None:
        _wait(self._run.add(*turns))

    def finish(self, *turns: Turn) -> None:
        _wait(self._run.finish(*turns))
