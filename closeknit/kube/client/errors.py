"""How a call fails."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import orjson


class ApiError(Exception):
    """A refusal, or with `status` 0 no answer at all. After no answer or a 5xx, a write may have landed."""

    def __init__(
        self, status: int, message: str, causes: tuple[str, ...] = (), retry_after: float | None = None
    ) -> None:
        super().__init__(f"{message} ({status})" if status else message)
        self.status, self.message, self.causes, self.retry_after = status, message, causes, retry_after


def refusal(status: int, body: bytes, headers: Mapping[str, str]) -> ApiError:
    """The body is a Status, or plain text if the server throttles or a proxy answers."""
    wait = headers.get("Retry-After", "")
    try:
        reply = orjson.loads(body)
        message = reply["message"]
        causes = tuple(cause.get("reason", "") for cause in reply.get("details", {}).get("causes", ()))
    except (ValueError, LookupError, TypeError, AttributeError):
        message, causes = body[:200].decode(errors="replace").strip(), ()
    return ApiError(status, message, causes, float(wait) if wait.isdecimal() else None)


@contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    """A refusal with one of these ends the block, and is no error."""
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise
