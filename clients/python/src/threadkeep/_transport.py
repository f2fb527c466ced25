"""Sends a request to one replica after another, until one has served it."""

import asyncio
import json
import random
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx2

from ._api import ROUTES
from .errors import BY_CODE, Invalid, OutcomeUnknown, ThreadkeepError, Unavailable

# A replica answers within 4 seconds if its store is out.
FIRST_PATIENCE = 10.0
PASSING = ("unavailable", "outcome_unknown", "rate_limited")
NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
UNITS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}

ERROR_BASE: ContextVar[type[Exception] | None] = ContextVar("threadkeep_error_base", default=None)
"""What errors have to be as well, for the framework around a tool to show their message."""


def error(kind: type[ThreadkeepError], *details: Any) -> ThreadkeepError:
    base = ERROR_BASE.get()
    if base:
        kind = type(kind.__name__, (kind, base), {})
    return kind(*details)


def seconds(duration: str | float) -> float:
    """The server takes more forms, which count as a minute here."""
    found = re.fullmatch(r"([\d.]+) ?(ms|s|m|h|d|)", str(duration))
    return float(found[1]) * UNITS[found[2]] if found else 60


def _segment(value: str | int) -> str:
    if value in ("", ".", "..") or not isinstance(value, str | int):
        raise error(Invalid, f"{value!r} cannot be an id or a name.")
    return quote(str(value), safe="")


@dataclass
class Request:
    operation: str
    path: Sequence[str | int]
    arguments: Mapping[str, Any]
    content: Callable[[], AsyncIterator[bytes]] | None = None
    """Gives an upload's bytes from their start."""
    headers: dict[str, str] = field(default_factory=dict)
    is_stream: bool = False
    """The caller reads the reply's body, and closes it."""
    wait: float = 0
    """For how long the server may rightly be silent."""


def _default_http() -> httpx2.AsyncClient:
    # Waiting calls and streams must not take the connections of the others.
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32)
    )


class Transport:
    def __init__(
        self,
        url: str | Sequence[str],
        key: str | None,
        deadline: float,
        http: Callable[[], httpx2.AsyncClient] | None,
    ) -> None:
        urls = url.split(",") if isinstance(url, str) else url
        self._urls = [one.strip().rstrip("/") for one in urls]
        if not self._urls or not all(re.match("https?://.", one) for one in self._urls):
            raise Invalid("Each URL must be like http://localhost:7411.", "url")
        self._headers = {} if key is None else {"Authorization": f"Bearer {key.strip()}"}
        if key is not None and not re.fullmatch(r"[!-~]+", key.strip()):
            raise Invalid("The key is blank, or has characters that no key has.", "key")
        self._deadline, self._make_http = deadline, http or _default_http
        self._preferred = random.randrange(len(self._urls))
        self._clients: dict[asyncio.AbstractEventLoop, httpx2.AsyncClient] = {}

    def _http(self) -> httpx2.AsyncClient:
        """Connections belong to the loop that has opened them."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            living = {other: http for other, http in self._clients.items() if not other.is_closed()}
            self._clients = living | {loop: self._make_http()}
        return self._clients[loop]

    async def close(self) -> None:
        if http := self._clients.pop(asyncio.get_running_loop(), None):
            await http.aclose()

    async def send(self, request: Request) -> httpx2.Response:
        """Gives a successful reply."""
        end, first = time.monotonic() + self._deadline, self._preferred
        attempt, timeouts, is_in_doubt, wait = 0, 0, False, request.wait
        while True:
            place = (first + attempt) % len(self._urls)
            attempt += 1
            # Each replica is tried before there is a pause.
            rounds, has_tried_all = attempt // len(self._urls), attempt % len(self._urls) == 0
            pause = random.uniform(0, min(0.05 * 2 ** min(rounds, 5), 1)) * has_tried_all
            began = time.monotonic()
            patience = min(FIRST_PATIENCE * 2**timeouts, end - began) + request.wait
            try:
                response = await self._attempt(self._urls[place], request, max(patience, 0.1))
                if response.is_success:
                    self._preferred = place
                    return response
                failure, is_ours = _refusal(response)
                if failure.code not in PASSING or (not is_ours and response.status_code < 500):
                    raise failure
                is_in_doubt |= not is_ours or failure.code == "outcome_unknown"
                if failure.code == "rate_limited":
                    pause += seconds(response.headers.get("Retry-After", 1))
            except httpx2.TransportError as broken:
                failure = error(Unavailable, f"Threadkeep did not answer ({broken!r}).")
                is_in_doubt |= not isinstance(broken, NOT_SENT)
                timeouts += isinstance(broken, httpx2.ReadTimeout | httpx2.WriteTimeout)
            # Only the waiting that has been done puts the deadline off.
            waited = min(time.monotonic() - began, wait)
            end, wait = end + waited, wait - waited
            if time.monotonic() + pause >= end:
                break
            await asyncio.sleep(pause)
        if is_in_doubt and ROUTES[request.operation][2]:
            message = f"The write may or may not have applied. The last attempt: {failure}"
            raise error(OutcomeUnknown, message, None, request.arguments.get("idempotency_key"))
        raise failure

    async def _attempt(self, url: str, request: Request, patience: float) -> httpx2.Response:
        method, path = ROUTES[request.operation][:2]
        headers, query = self._headers | request.headers, {}
        content: AsyncIterator[bytes] | str | None = request.content and request.content()
        if request.content or method in ("GET", "DELETE"):
            given = (
                (name, value) for name, value in request.arguments.items() if value is not None
            )
            query = {
                name: value if isinstance(value, str) else json.dumps(value)
                for name, value in given
            }
        else:
            headers["Content-Type"] = "application/json"
            content = json.dumps(request.arguments, allow_nan=False)
        http, timeout = self._http(), httpx2.Timeout(patience, connect=min(patience, 3))
        url += path.format(*map(_segment, request.path))
        built = http.build_request(
            method, url, params=query, headers=headers, content=content, timeout=timeout
        )
        response = await http.send(built, stream=request.is_stream)
        if not response.is_success:
            await response.aread()
        return response


def _refusal(response: httpx2.Response) -> tuple[ThreadkeepError, bool]:
    """Also says whether it is Threadkeep's own, and not that of something in between."""
    try:
        told = response.json()["error"]
        details = told["message"], told.get("field"), told.get("idempotency_key")
        return error(BY_CODE[told["code"]], *details), True
    except (ValueError, LookupError, TypeError):
        message = (
            f"Something other than Threadkeep answered, with the status {response.status_code}."
        )
        return error(Unavailable, message), False
