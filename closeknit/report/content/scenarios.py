"""The figures by which scenarios are compared."""

from collections.abc import Iterable, Sequence

from closeknit.planning.whatif import Result

LABELS = {
    "gpus": "GPUs in service",
    "running_gpus": "GPUs running",
    "started_gpus": "GPUs started",
    "started_gangs": "gangs started",
    "waiting_gpus": "GPUs waiting",
    "waiting_gangs": "gangs waiting",
    "displaced_gpus": "GPUs displaced",
    "stalled_gpus": "GPUs stalled",
    "preempted_gpus": "GPUs preempted",
    "moved_gpus": "GPUs moved",
    "hops": "hops",
    "excess_hops": "excess hops",
    "free_gpus": "GPUs free",
    "free_nodes": "nodes free",
    "fragmentation": "fragmentation %",
}
_IF_ANY = {"displaced_gpus", "stalled_gpus", "preempted_gpus", "moved_gpus"}


def figures(results: Sequence[Result], fields: Iterable[str] = LABELS) -> dict[str, list[float]]:
    """By field, each scenario's value. A kind of loss that none of them has is left out."""
    values = {field: [getattr(one.figures, field) for one in results] for field in fields}
    values["fragmentation"] = [round(100 * value) for value in values["fragmentation"]]
    return {field: row for field, row in values.items() if any(row) or field not in _IF_ANY}
