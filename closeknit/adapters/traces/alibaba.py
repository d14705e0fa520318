"""The pod lists of Alibaba's 2023 GPU trace: single pods, many of which share a GPU."""

from collections.abc import Iterator

from closeknit.adapters.traces import cells, times
from closeknit.adapters.traces.gangs import GangBuilder, JobRequest
from closeknit.adapters.traces.table import Table
from closeknit.models.trace import Job

COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "creation_time", "deletion_time")


def jobs(table: Table, builder: GangBuilder) -> Iterator[Job]:
    """A pod that was never scheduled runs for as long as it existed."""
    for row in table.rows():
        gpus, milli = row.required("num_gpu", cells.count), row.required("gpu_milli", cells.count)
        if milli > 1000:
            raise row.location("gpu_milli").error(f"is of one GPU, so at most 1000, not {milli}")
        request = JobRequest(
            replicas=1,
            gpus=gpus,
            gpu_share=milli / 1000 if gpus == 1 and 0 < milli < 1000 else None,
            gpu_models=tuple(sorted(set(filter(None, row.text("gpu_spec").split("|"))))) if gpus else (),
            cpu=row.required("cpu_milli", cells.count) / 1000,
            memory=row.required("memory_mib", cells.count) * 2**20,
        )
        created = row.required("creation_time", times.moment)
        began = row.optional("scheduled_time", times.moment) or created
        if (work := row.required("deletion_time", times.moment) - began) < 0:
            raise row.location("deletion_time").error("is before the pod began")
        yield Job(row.required("name", cells.word), created, work, builder.gang(row, request), line=row.line)
