"""An allocation in the terminal."""

from rich.text import Text

from closeknit.models.words import counted
from closeknit.policies.allocation.document import Allocation
from closeknit.report.terminal.screen import Blocks, add_row, first, heading, table

_MOST_ROWS = 60


def allocation_view(answer: Allocation, everything: bool = False) -> Blocks:
    objective = "" if answer.objective is None else f", objective {answer.objective:,.6g}"
    yield heading(f"{answer.policy} for {counted(len(answer.jobs), 'job')}{objective}")
    types = list(answer.gpus_used)
    made = table("share of the time", *types, numbers=types)
    rows, more = first(answer.allocation, _MOST_ROWS, everything)
    for row in rows:
        shares = (f"{row.shares[at]:.1%}" if at in row.shares else "" for at in types)
        add_row(made, " + ".join(row.jobs), *shares)
    add_row(made, Text("GPUs used", style="dim"), *(round(gpus, 2) for gpus in answer.gpus_used.values()))
    yield made
    yield from [*more, Text()]
    headers = ("runs", "steps a second", "normalised")
    jobs, more = first(answer.jobs, _MOST_ROWS, everything)
    body = ((j.name, f"{j.time:.1%}", f"{j.throughput:,.3f}", f"{j.normalized_throughput:.3f}") for j in jobs)
    yield table("job", *headers, numbers=headers, rows=body)
    yield from more
