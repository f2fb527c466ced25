"""A tool's session: typed state, files and progress."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import IO, Any, Generic, TypeVar

from pydantic import TypeAdapter
from typing_extensions import Unpack

from .. import types as t
from .._transport import error
from ..errors import NotFound
from ._call import Call, current_call

T = TypeVar("T")


async def open_session(
    session_id: str | None = None, **new: Unpack[t.StartSessionRequest]
) -> "Session":
    """The caller's session with this id or, with none, the one with a `key` or a new one."""
    call = current_call()
    if not session_id:
        return Session(call, (await call.keep.start_session(**new))["session_id"])
    if (await call.keep.get_session(session_id))["status"] != "active":
        raise error(
            NotFound, "The session has ended. Start again without the session_id.", "session_id"
        )
    return Session(call, session_id)


class Session:
    def __init__(self, call: Call, session_id: str) -> None:
        self._call, self._keep = call, call.keep
        self.session_id = session_id
        """Return it to the client, which goes on with it."""

    def state(self, key: str, kind: type[T], default: T) -> "State[T]":
        """One value, of any type that pydantic knows. It is `default` until it is set."""
        return State(self, key, TypeAdapter(kind), default)

    async def write_file(
        self, name: str, content: bytes | IO[bytes] | Iterable[bytes]
    ) -> t.Artifact:
        return await self._keep.upload_artifact(self.session_id, name, content)

    async def read_file(self, name: str) -> bytes | None:
        """The whole file, or None if the session has none of this name."""
        try:
            return b"".join(
                [piece async for piece in self._keep.download_artifact(self.session_id, name)]
            )
        except NotFound as missing:
            if missing.field != "name":
                raise
            return None

    async def progress(
        self, done: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Tells a client that has asked. In a task, it sets the status message."""
        await self._call.context.session.report_progress(done, total, message)


class State(Generic[T]):
    def __init__(self, session: Session, key: str, adapter: TypeAdapter[T], default: T) -> None:
        self._keep, self._place, self._adapter = session._keep, (session.session_id, key), adapter
        self._default = self._dump(default)

    def _dump(self, value: T) -> Any:
        return self._adapter.dump_python(value, mode="json", by_alias=True, warnings="error")

    def _load(self, stored: Any) -> T:
        return self._adapter.validate_python(stored)

    async def get(self) -> T:
        try:
            return self._load((await self._keep.get_state(*self._place))["value"])
        except NotFound as missing:
            if missing.field != "key":
                raise
            return self._load(deepcopy(self._default))

    async def set(self, value: T) -> None:
        await self._keep.set_state(*self._place, value=self._dump(value))

    async def update(self, update: Callable[[T], T]) -> T:
        """No other write comes in between, and a call that is sent again updates once."""

        def change(stored: Any) -> Any:
            return self._dump(update(self._load(stored)))

        return self._load(await self._keep.update_state(*self._place, change, self._default))
