"""An exception for each of the server's error codes."""

from typing import ClassVar

from .types import ErrorCode


class ThreadkeepError(Exception):
    code: ClassVar[ErrorCode]

    def __init__(
        self, message: str, field: str | None = None, idempotency_key: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        """The argument that it is about."""
        self.idempotency_key = idempotency_key
        """For `OutcomeUnknown`: the key under which to repeat the write."""


class Invalid(ThreadkeepError):
    code = "invalid"


class Unauthorized(ThreadkeepError):
    code = "unauthorized"


class Forbidden(ThreadkeepError):
    code = "forbidden"


class NotFound(ThreadkeepError):
    """The record is unknown, has expired or is someone else's."""

    code = "not_found"


class Conflict(ThreadkeepError):
    code = "conflict"


class TooLarge(ThreadkeepError):
    code = "too_large"


class RateLimited(ThreadkeepError):
    code = "rate_limited"


class Damaged(ThreadkeepError):
    code = "damaged"


class Unavailable(ThreadkeepError):
    """No replica could serve the call before the deadline. Nothing was changed."""

    code = "unavailable"


class OutcomeUnknown(ThreadkeepError):
    """The write may or may not have applied."""

    code = "outcome_unknown"


class StoreFull(ThreadkeepError):
    code = "store_full"


BY_CODE: dict[str, type[ThreadkeepError]] = {
    kind.code: kind for kind in ThreadkeepError.__subclasses__()
}
