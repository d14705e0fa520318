"""Errors, as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

from closeknit.api.messages import Reply
from closeknit.models import InputError
from closeknit.models.codes import ErrorCode
from closeknit.models.document import Document
from closeknit.models.fault import InputFault, encodable

MEDIA_TYPE = "application/problem+json"
CODES = {
    400: "brokenBody",
    401: "unauthorized",
    403: "forbidden",
    404: "notFound",
    405: "methodNotAllowed",
    408: "slowBody",
    413: "bodyTooLarge",
    415: "unsupportedEncoding",
    429: "overloaded",
    500: "internal",
    503: "unavailable",
}
"""By status. With 422, the code is that of the fault."""


class Problem(Document):
    """Why a request was refused, as RFC 9457 lays out."""

    type: str = "about:blank"
    """Always `about:blank`."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    code: ErrorCode
    """What kind of error it is. Like `detail`, `path`, `file` and `line`, it is of the first fault."""
    detail: str
    """What is wrong and where, in words."""
    path: str | None = None
    """The field at fault, such as `gangs[2].name`."""
    file: str | None = None
    """The uploaded file, the member of the body, or `body` or `query`."""
    line: int | None = None
    """The line in that file."""
    faults: tuple[InputFault, ...] = ()
    """With status 422, all that were found in the input, up to 100. Otherwise it is empty."""
    truncated: bool = False
    """There are more faults than those."""


class RefusalError(Exception):
    """Ends a request with a problem document."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.answer = refusal(status, detail)


def refusal(status: int, detail: str, **headers: str) -> Reply:
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        headers["Retry-After"] = "1"
    return _reply(status, detail, headers, code=CODES.get(status, "internal"))


def bad_input(error: InputError) -> Reply:
    faults = tuple(map(InputFault.of, error.faults))
    first = faults[0].model_dump(exclude={"cause"})
    return _reply(422, encodable(str(error)), {}, **first, faults=faults, truncated=error.truncated)


def too_large(limit: int, when: str = "") -> RefusalError:
    size = f"{limit // 2**20} MiB" if limit % 2**20 == 0 else f"{limit:,} bytes"
    return RefusalError(413, f"the body is larger than the limit of {size}{when}")


def _reply(status: int, detail: str, headers: dict[str, str], **fields: Any) -> Reply:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **fields)
    body = problem.model_dump_json(exclude_none=True, indent=2) + "\n"
    return Reply(body.encode(), MEDIA_TYPE, problem.status, headers)
