"""Lists that fetch their next page by themselves."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class _Listing:
    def __init__(self, fetch: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
        self._fetch, self._arguments = fetch, arguments
        self.hint: str | None = None
        """Why the pages so far may lack what you expect."""

    def _after(self, page: Mapping[str, Any]) -> dict[str, Any] | None:
        self.hint = page.get("hint") or self.hint
        return {**self._arguments, "cursor": page["next_cursor"]} if page["next_cursor"] else None


class Pages(_Listing, Generic[T]):
    """Every item of a list. Its `limit` is the size of a page."""

    def __iter__(self) -> Iterator[T]:
        arguments: Mapping[str, Any] | None = self._arguments
        while arguments is not None:
            page = self._fetch(**arguments)
            arguments = self._after(page)
            yield from page["items"]


class AsyncPages(_Listing, Generic[T]):
    """Every item of a list. Its `limit` is the size of a page."""

    async def __aiter__(self) -> AsyncIterator[T]:
        arguments: Mapping[str, Any] | None = self._arguments
        while arguments is not None:
            page = await self._fetch(**arguments)
            arguments = self._after(page)
            for item in page["items"]:
                yield item
