"""A file in, jobs out. A new format is one line in the table here."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import Text
from closeknit.adapters.traces import alibaba, philly, plain, sacct, sacct_json
from closeknit.adapters.traces.gangs import GangBuilder
from closeknit.adapters.traces.table import Table, candidates, nearest_header
from closeknit.models import Round
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.trace import MAX_JOBS, Job

Reader = Callable[[Table, GangBuilder], Iterator[Job]]

_FORMATS: dict[tuple[str, ...], Reader] = {
    plain.COLUMNS: plain.jobs,
    philly.COLUMNS: philly.jobs,
    alibaba.COLUMNS: alibaba.jobs,
    sacct.COLUMNS: sacct.jobs,
    sacct.RAW_COLUMNS: sacct.jobs,
}
"""By the columns that each must have."""
_UNKNOWN = (
    f"is not a trace. It needs the header {','.join(plain.COLUMNS)}, or that of Philly's jobs,"
    " Alibaba's pods or sacct's output."
)


def read_trace(path: str | Path, cluster: Round) -> list[Job]:
    """In order of arrival. `-` is standard input."""
    return trace_from(decode(*files.load(path)), cluster)


def _jobs(text: Text, builder: GangBuilder) -> Iterator[Job]:
    if sacct_json.is_json(text):
        return sacct_json.jobs(text, builder)
    tables = list(candidates(text))
    found = ((table, read) for columns, read in _FORMATS.items() for table in tables if table.has(*columns))
    table, read = next(found, (None, None))
    if table is None or read is None:
        raise nearest_header(tables, _FORMATS) or text.at(1).error(_UNKNOWN)
    return read(table, builder)


def trace_from(text: Text, cluster: Round) -> list[Job]:
    return dated_trace(text, cluster)[0]


def dated_trace(text: Text, cluster: Round) -> tuple[list[Job], float | None]:
    """With the date from which its arrivals count, if it gives dates."""
    jobs = list(islice(_jobs(text, GangBuilder(cluster)), MAX_JOBS + 1))
    if not jobs:
        raise text.at().error("has no jobs")
    if len(jobs) > MAX_JOBS:
        raise text.at().error(f"has more than the limit of {MAX_JOBS:,} jobs", "pastLimit")
    jobs.sort(key=lambda job: job.arrival)
    first, last = jobs[0], jobs[-1]
    if last.arrival - first.arrival > MAX_SECONDS:
        earlier = f"on line {first.line}" if first.line else first.name
        cause = f"arrives more than ten years after the job {earlier}"
        raise text.at(last.line).error(cause)
    if first.arrival < 0 or last.arrival > MAX_SECONDS:  # they are dates
        return [replace(job, arrival=job.arrival - first.arrival) for job in jobs], first.arrival
    return jobs, None
