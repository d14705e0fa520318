"""Errors, as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

from pydantic import Field

from closeknit.api.messages import Reply
from closeknit.models import InputError
from closeknit.models.document import Document
from closeknit.models.errors import spell

MEDIA_TYPE = "application/problem+json"


class Problem(Document):
    """Why a request was refused, as RFC 9457 lays out."""

    type: str = "about:blank"
    """Always `about:blank`."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    detail: str
    """What is wrong, in words."""
    path: str | None = Field(default=None, description="The field at fault, such as `gangs[2].name`.")
    file: str | None = Field(default=None, description="The uploaded file, or `body` or `query`.")
    line: int | None = None
    """The line in that file."""


class RefusalError(Exception):
    """Ends a request with a problem document."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.answer = refusal(status, detail)


def refusal(status: int, detail: str, **headers: str) -> Reply:
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        headers["Retry-After"] = "1"
    return _reply(status, detail, headers)


def bad_input(error: InputError) -> Reply:
    place = _encodable(spell(error.place)) or None
    return _reply(422, _encodable(str(error)), {}, path=place, file=error.file, line=error.line)


def too_large(limit: int, when: str = "") -> RefusalError:
    size = f"{limit // 2**20} MiB" if limit % 2**20 == 0 else f"{limit:,} bytes"
    return RefusalError(413, f"the body is larger than the limit of {size}{when}")


def _encodable(text: str) -> str:
    """JSON and YAML can both spell half a surrogate pair, and a message may quote it."""
    return text.encode(errors="backslashreplace").decode()


def _reply(status: int, detail: str, headers: dict[str, str], **where: Any) -> Reply:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **where)
    body = problem.model_dump_json(exclude_none=True, indent=2) + "\n"
    return Reply(body.encode(), MEDIA_TYPE, problem.status, headers)
