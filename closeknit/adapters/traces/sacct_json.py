"""`sacct --json`, of old and new versions, as the table that `sacct -P` would have printed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from closeknit.adapters.core import syntax
from closeknit.adapters.core.source import Decoded, Text
from closeknit.adapters.traces import sacct
from closeknit.adapters.traces.gangs import GangBuilder
from closeknit.adapters.traces.table import Table
from closeknit.models import InputError
from closeknit.models.errors import quoted
from closeknit.models.trace import Job

_DATES = {"Submit": "submission", "Eligible": "eligible", "Start": "start"}
_NUMBERS = {"JobID": ("job_id",), "ElapsedRaw": ("time", "elapsed"), "TimelimitRaw": ("time", "limit")}
_TEXTS = {"NodeList": "nodes", "Account": "account", "Partition": "partition", "QOS": "qos"}
_COLUMNS = (*_NUMBERS, *_DATES, *_TEXTS, "AllocTRES")
_UNSET = 2**32 - 2
"""Old versions write this, and the next number, for no value and for no limit."""


def is_json(text: Text) -> bool:
    return bool(re.match(r'\s*\{\s*"', text.content[:1000]))


def jobs(text: Text, builder: GangBuilder) -> Iterator[Job]:
    rows, listed = ["|".join(_COLUMNS)], list[Decoded]()
    for document in syntax.documents(text):
        if not isinstance(found := _at(document.value, "jobs"), list):
            raise text.at(1).error("is JSON, but not that of sacct --json, which lists jobs")
        listed += (document.at("jobs", position) for position in range(len(found)))
    rows += (job.read(_row) for job in listed)
    table = Table(Text(text.file, "\n".join(rows)), 1, "|", _COLUMNS, quotes=False)
    with _located(listed):
        yield from (replace(job, line=None) for job in sacct.jobs(table, builder))


@contextmanager
def _located(listed: list[Decoded]) -> Iterator[None]:
    """A line of the table stands for a job of the file."""
    try:
        yield
    except InputError as error:
        cause = ": ".join([*map(str, error.place), error.cause])
        raise listed[(error.line or 2) - 2].locate(()).error(cause, error.code) from None


def _row(job: object) -> str:
    for required in ("job_id",), ("time", "submission"), ("time", "elapsed"), ("tres", "allocated"):
        if _at(job, *required) is None:
            raise InputError(
                "is required. Is this the output of sacct --json?", required, code="missingField"
            )
    cells = [_number(job, *place) for place in _NUMBERS.values()]
    for name in _DATES.values():
        seconds = int(_number(job, "time", name) or 0)
        cells.append(datetime.fromtimestamp(seconds, UTC).isoformat() if seconds else "")
    cells += (str(_at(job, name) or "") for name in _TEXTS.values())
    allocated = _at(job, "tres", "allocated")
    if not isinstance(allocated, list):
        raise InputError("must be a list", ("tres", "allocated"))
    cells.append(
        ",".join(_resource(one) for one in allocated if _at(one, "type") in ("cpu", "mem", "node", "gres"))
    )
    return "|".join(re.sub(r"[|\r\n]", " ", cell) for cell in cells)


def _resource(entry: object) -> str:
    name = "/".join(str(part) for part in (_at(entry, "type"), _at(entry, "name")) if part)
    return f"{name}={_at(entry, 'count')}"


def _number(job: object, *place: str) -> str:
    """New versions wrap it, to say whether it is set."""
    value = _at(job, *place)
    if isinstance(value, dict):
        value = value.get("number") if value.get("set", True) and not value.get("infinite") else None
    if value is not None and (type(value) is not int or value < 0):
        raise InputError(f"must be a whole number, not {quoted(value)}", place)
    return "" if value is None or value >= _UNSET else str(value)


def _at(value: object, *steps: str) -> object:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value
