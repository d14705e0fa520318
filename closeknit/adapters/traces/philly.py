"""Microsoft's Philly log, flattened to a row a job. It gives GPUs in all, and no names."""

from collections.abc import Iterator

from closeknit.adapters.traces import cells, times
from closeknit.adapters.traces.gangs import GangBuilder, JobRequest
from closeknit.adapters.traces.table import Table
from closeknit.models.trace import Job

COLUMNS = ("timestamp", "duration", "num_gpus")


def jobs(table: Table, builder: GangBuilder) -> Iterator[Job]:
    for number, row in enumerate(table.rows(), 1):
        arrival, work = row.required("timestamp", times.date), row.required("duration", times.duration)
        pods = builder.split(row.required("num_gpus", cells.count))
        gang = builder.gang(row, JobRequest(*pods, queue=builder.queue(row.text("cluster"))))
        yield Job(f"job-{number}", arrival, work, gang, line=row.line)
