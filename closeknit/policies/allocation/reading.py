"""The allocation for a file of ours, or for one of Gavel's traces, with faults at their lines."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from closeknit.adapters.core import syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import Decoded, SourceLocation, Text
from closeknit.adapters.traces import gavel
from closeknit.models.errors import InputError, Place
from closeknit.policies.allocation.decide import allocate
from closeknit.policies.allocation.document import Allocation


def allocate_file(
    name: str, data: bytes, stated: Mapping[str, Any], throughputs_file: str | Path | None = None
) -> Allocation:
    """What is `stated` goes before the file's own fields. A fault in that has no file."""
    text = decode(name, data)
    document = _of_trace(text) if gavel.recognises(text) else _own(text)

    def located(fault: InputError) -> InputError:
        is_stated = fault.place and fault.place[0] in stated
        return fault.at(fault.place[:1]) if is_stated else document.located(fault)

    try:
        return allocate(document.value | dict(stated), throughputs_file)
    except InputError as error:
        if error.file:
            raise
        raise error.moved(located) from None


def _own(text: Text) -> Decoded:
    first, *others = syntax.documents(text)
    if others or not isinstance(first.value, dict):
        cause = "must be one mapping with a cluster and jobs, or one of Gavel's traces"
        raise SourceLocation(text.file).error(cause, "malformed")
    return first


def _of_trace(text: Text) -> Decoded:
    """All of its jobs at once, whenever they arrive."""
    listed = gavel.read(text)
    jobs = [
        {"type": job.kind.job_type, "gpus": job.kind.gpus, "steps": job.steps, "weight": job.weight}
        | ({"slo": job.slo} if job.slo else {})
        for job in listed
    ]

    def locate(place: Place) -> SourceLocation:
        if len(place) > 1 and isinstance(place[1], int):
            return SourceLocation(text.file, listed[place[1]].line, (f"job {place[1]}",))
        return SourceLocation(text.file, None, place)

    return Decoded({"jobs": jobs}, locate)
