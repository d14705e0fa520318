"""An allocation in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from closeknit.models.words import counted
from closeknit.policies.allocation.document import Allocation
from closeknit.report.terminal.screen import add_row, heading, left_out, table

_MOST_ROWS = 60


def allocation_view(answer: Allocation, everything: bool = False) -> Iterator[RenderableType]:
    objective = "" if answer.objective is None else f", objective {answer.objective:,.6g}"
    yield heading(f"{answer.policy} for {counted(len(answer.jobs), 'job')}{objective}")
    most, types = None if everything else _MOST_ROWS, list(answer.gpus_used)
    made = table("share of the time", *types, numbers=types)
    for row in answer.allocation[:most]:
        add_row(
            made, " + ".join(row.jobs), *(f"{row.shares[at]:.1%}" if at in row.shares else "" for at in types)
        )
    add_row(made, Text("GPUs used", style="dim"), *(round(gpus, 2) for gpus in answer.gpus_used.values()))
    yield made
    yield from left_out(len(answer.allocation) - len(answer.allocation[:most]))
    yield Text()
    headers = ("runs", "steps a second", "normalised")
    made = table("job", *headers, numbers=headers)
    for job in answer.jobs[:most]:
        add_row(
            made, job.name, f"{job.time:.1%}", f"{job.throughput:,.3f}", f"{job.normalized_throughput:.3f}"
        )
    yield made
    yield from left_out(len(answer.jobs) - len(answer.jobs[:most]))
