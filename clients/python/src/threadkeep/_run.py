"""One exchange: a question, its history, and an answer that is streamed and stored once."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count, groupby
from typing import Any, Literal
from uuid import uuid4

from typing_extensions import Self, TypedDict, Unpack

from . import types as t
from ._api import AsyncApi
from ._transport import seconds
from .errors import Conflict, NotFound, ThreadkeepError

Turn = Mapping[str, Any]
Question = str | Turn | Sequence[Turn]

DEFAULT_LEASE = 15
# After one batch of chunks, the next is gathered for this long.
BATCH_SECONDS = 0.04
BATCH_CHUNKS = 1000
# A writer with nothing to say hears of a cancel this soon.
RENEWAL_SECONDS = 1
# For how long a question waits for the answer before it.
BUSY_SECONDS = 600


class RunOptions(t.HistoryOptions, TypedDict, total=False):
    answer: Turn
    """More fields for the answer's turn, such as its `model_name`."""
    lease: str | float
    """How soon the run lapses if this process dies: 15 seconds if omitted."""
    on_busy: Literal["reject", "wait", "interrupt"]
    """If another run holds the thread: `wait` if omitted, for up to 10 minutes."""


class _Answered(BaseException):
    """Leaves the block of a run whose answer is stored already. No `except Exception` stops it."""


def _is_answered(raised: BaseException | None) -> bool:
    """A task group in the block wraps it."""
    within = getattr(raised, "exceptions", ())
    return all(map(_is_answered, within)) if within else isinstance(raised, _Answered)


class AsyncThread:
    def __init__(
        self,
        keep: AsyncApi,
        continuation_id: str | None,
        new: t.CreateThreadRequest,
        repeatable_key: Callable[..., str | None],
    ) -> None:
        self._keep, self._new, self._repeatable_key = keep, new, repeatable_key
        self.continuation_id = continuation_id or None

    def run(self, question: Question, **options: Unpack[RunOptions]) -> "AsyncRun":
        """An exchange, for `async with`. The question is a user's text, a turn or some turns."""
        if isinstance(question, str):
            question = {"role": "user", "content": question}
        return AsyncRun(self, [question] if isinstance(question, Mapping) else question, options)

    async def _id(self) -> str:
        if self.continuation_id is None:
            self.continuation_id = (await self._keep.create_thread(**self._new))["continuation_id"]
        return self.continuation_id


class AsyncRun:
    """Holds a thread while its block writes the answer. Leaving the block stores that, and an
    exception cancels the run.

    If this repeats an exchange that has its answer, the block is left as soon as it asks for the
    history or writes, and `text` is that answer.
    """

    continuation_id: str
    run_id: str

    def __init__(self, thread: AsyncThread, question: Sequence[Turn], options: RunOptions) -> None:
        self._thread, self._keep, self._question = thread, thread._keep, question
        self._options: dict[str, Any] = dict(options)
        self._fields = self._options.pop("answer", {})
        self._lease = self._options.pop("lease", DEFAULT_LEASE)
        self._on_busy = self._options.pop("on_busy", "wait")
        self.replayed = False
        """The answer is that of an earlier attempt."""
        self.answer: t.ConversationTurn | None = None
        """If so, its turn."""
        self._texts: list[str] = []
        self._covered = 0  # How many of those a stored turn stands for.
        self._unsent: list[Turn] = []
        self._sending: list[Turn] = []
        self._offset = 0
        self._is_open = self._is_inside = False
        self._failure: Exception | None = None
        self._starting: asyncio.Task[t.StartedRun] | None = None
        self._pumping: asyncio.Task[None] | None = None

    @property
    def text(self) -> str:
        return "".join(self._texts)

    @property
    def history(self) -> t.History:
        """The thread up to and with the question."""
        if self.replayed and self._is_inside:
            raise _Answered
        return self._history

    @property
    def messages(self) -> list[Any]:
        return self.history.get("messages") or []

    async def __aenter__(self) -> Self:
        try:
            await self._enter()
        except BaseException:
            await asyncio.shield(self._leave(is_whole=False))
            raise
        self._is_inside = True
        return self

    async def _enter(self) -> None:
        key = self._thread._repeatable_key("run", self._thread.continuation_id, self._question)
        self.continuation_id = await self._thread._id()
        may_have_rivals, key = key is not None, key or uuid4().hex
        for attempt in count():
            self._key = f"{key}:{attempt}"
            started = await self._start_in_turn([] if attempt else self._question, may_have_rivals)
            if started and (self._is_open or await self._await_rival()):
                break
        self._wake, self._lock = asyncio.Event(), asyncio.Lock()
        self._pumping = asyncio.create_task(self._pump())
        history = started and started.get("history")
        if attempt and self._is_open and not await self._ends_in_question():
            await self.add(*self._question)
            history = None
        self._history: t.History = history or await self._keep.build_conversation_history(
            self.continuation_id, **self._options
        )

    async def _start_in_turn(
        self, turns: Sequence[Turn], may_have_rivals: bool
    ) -> t.StartedRun | None:
        """None if the run under this key was broken off, and has been cleared away.

        The waiting is done here, since a start that is under way cannot be called off.
        """
        end, pause = time.monotonic() + BUSY_SECONDS, 0.05
        while True:
            self._starting = asyncio.create_task(self._start(turns, may_have_rivals))
            try:
                return await asyncio.shield(self._starting)
            except Conflict as conflict:
                if conflict.field == "idempotency_key":
                    return None
                if self._on_busy != "wait" or time.monotonic() > end:
                    raise
            await asyncio.sleep(random.uniform(0, pause := min(pause * 2, 1)))

    async def _start(self, turns: Sequence[Turn], may_have_rivals: bool) -> t.StartedRun:
        started: t.StartedRun = await self._keep.call(
            "start_run",
            self.continuation_id,
            turns=turns,
            lease=self._lease,
            on_busy="reject" if self._on_busy == "wait" else self._on_busy,
            history=self._options,
            idempotency_key=self._key,
        )
        self.run_id = started["run_id"]
        is_running = started["status"] == "running"
        self._is_open = is_running and (not may_have_rivals or await self._claim())
        return started

    async def _ends_in_question(self) -> bool:
        page = await self._keep.get_thread(self.continuation_id, order="desc", limit=1)
        last = page["turns"][0] if page["turns"] else {}
        return all(question.items() <= last.items() for question in self._question[-1:])

    async def _claim(self) -> bool:
        """A start's reply does not tell a retry from a rival. The first chunk does."""
        try:
            await self._keep.add_chunks(
                self.continuation_id, self.run_id, offset=0, chunks=[{"writer": uuid4().hex}]
            )
        except Conflict:
            return False
        self._offset = 1
        return True

    async def _await_rival(self) -> bool:
        """Whether another attempt has stored its answer. What it left of one is deleted."""
        keep, thread = self._keep, self.continuation_id
        try:
            while (run := await keep.get_run(thread, self.run_id))["status"] == "running":
                await asyncio.sleep(0.2)
        except NotFound:
            return False
        turn: Turn = {}
        if seq := run.get("seq"):
            page = await keep.get_thread(thread, after_seq=seq - 1, limit=1)
            turn = next((turn for turn in page["turns"] if turn["seq"] == seq), {})
        if run["status"] == "finished":
            self.replayed, self.answer, self._texts = (
                True,
                dict(turn) or None,
                [run["text"] or _text_of(turn)],
            )
        elif "interrupted" in (turn.get("metadata") or {}):
            with suppress(Conflict, NotFound):
                await keep.delete_turn(thread, turn["seq"])
        return self.replayed

    def _check(self) -> None:
        if self.replayed:
            raise _Answered
        if self._failure:
            raise self._failure
        if not self._is_open:
            raise RuntimeError("This run is not open.")

    async def write(self, chunk: str | Turn) -> None:
        """Adds text, or any object, for followers to see. After a cancel it raises `Conflict`."""
        self._check()
        chunk = {"text": chunk} if isinstance(chunk, str) else chunk
        self._texts.append(chunk.get("text") or "")
        self._unsent.append(chunk)
        self._wake.set()
        await asyncio.sleep(0)

    async def add(self, *turns: Turn) -> None:
        """Stores turns and goes on, as in a tool loop. An assistant's stands for the text."""
        self._check()
        await self._flush()
        await self._keep.add_turn(
            self.continuation_id, turns=turns, run_id=self.run_id, idempotency_key=uuid4().hex
        )
        if any(turn.get("role") in ("assistant", "model") for turn in turns):
            self._covered = len(self._texts)

    async def finish(self, *turns: Turn) -> None:
        """Stores these turns as the answer, in place of the text, and ends the run."""
        self._check()
        await self._flush()
        self._texts = self._texts if self.text or not turns else [_text_of(turns[-1])]
        if not turns and self._fields and (text := "".join(self._texts[self._covered :])):
            turns = ({"role": "assistant", "content": text, **self._fields},)
        await self._keep.finish_run(
            self.continuation_id, self.run_id, turns=turns, idempotency_key=f"{self._key}:end"
        )
        self._is_open = False

    async def _send(self) -> None:
        async with self._lock:
            # A batch that was broken off has to be sent again as it was.
            if not self._sending:
                self._sending, self._unsent = (
                    _joined(self._unsent[:BATCH_CHUNKS]),
                    self._unsent[BATCH_CHUNKS:],
                )
            await self._keep.add_chunks(
                self.continuation_id, self.run_id, offset=self._offset, chunks=self._sending
            )
            self._offset, self._sending = self._offset + len(self._sending), []

    async def _flush(self) -> None:
        while self._unsent or self._sending:
            await self._send()

    async def _pump(self) -> None:
        try:
            while self._is_open:
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(
                        self._wake.wait(), min(seconds(self._lease) / 6, RENEWAL_SECONDS)
                    )
                self._wake.clear()
                await self._send()
                await asyncio.sleep(BATCH_SECONDS)
        except Exception as failure:
            self._failure = failure

    async def __aexit__(self, _: object, raised: BaseException | None, __: object) -> bool:
        self._is_inside = False
        # It goes on if the caller's task is cancelled.
        await asyncio.shield(self._leave(is_whole=raised is None))
        return _is_answered(raised) and self.replayed

    async def _leave(self, is_whole: bool) -> None:
        if self._starting:
            await asyncio.gather(self._starting, return_exceptions=True)
        try:
            if self._is_open and is_whole:
                await self.finish()
        finally:
            was_open, self._is_open = self._is_open, False
            if self._pumping:
                self._pumping.cancel()
            if was_open:
                with suppress(Exception):
                    await (asyncio.sleep(0) if self._failure else self._flush())
                # If this fails too, the run lapses.
                with suppress(ThreadkeepError):
                    await self._keep.cancel_run(self.continuation_id, self.run_id)


def _joined(chunks: list[Turn]) -> list[Turn]:
    """Neighbours that are nothing but text become one."""
    joined: list[Turn] = []
    for is_text, some in groupby(chunks, lambda chunk: list(chunk) == ["text"]):
        neighbours = list(some)
        joined += [{"text": "".join(one["text"] for one in neighbours)}] if is_text else neighbours
    return joined


def _text_of(turn: Turn) -> str:
    content = turn.get("content") or turn.get("parts") or ""
    return (
        content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    )
