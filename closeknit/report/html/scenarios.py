"""Scenarios side by side, for the view."""

from collections.abc import Sequence

from closeknit.models.words import counted, number, some
from closeknit.planning.whatif import Comparison, Result
from closeknit.report.content.scenarios import LABELS, figures
from closeknit.report.html.view import ComparisonView, FigureColumn

_MORE, _FEWER, _NEITHER = 1, -1, 0
_BETTER = {
    **dict.fromkeys(("running_gpus", "started_gpus"), _MORE),
    **dict.fromkeys(("waiting_gangs", "waiting_gpus"), _FEWER),
    **dict.fromkeys(("displaced_gpus", "stalled_gpus", "preempted_gpus", "moved_gpus"), _FEWER),
    "hops": _NEITHER,
    "excess_hops": _FEWER,
    "free_nodes": _NEITHER,
    "fragmentation": _FEWER,
}


def side_by_side(comparison: Comparison) -> ComparisonView:
    rows = figures(comparison.scenarios, _BETTER)
    columns = (FigureColumn(LABELS[field], _BETTER[field], tuple(row)) for field, row in rows.items())
    note = f"Interrupted before {some(comparison.unfinished)}." if comparison.unfinished else ""
    return ComparisonView(_headline(comparison.scenarios), note, tuple(columns))


def changes(result: Result) -> tuple[str, ...]:
    """As stated, and then what that comes to in nodes and GPUs."""
    totals = []
    for fate, names in {"out of service": {*result.failed, *result.drained}, "new": {*result.added}}.items():
        machines = [result.round.machine_of(node) for node in result.round.nodes if node.name in names]
        gpus = sum(len(machine.gpus) for machine in machines if machine)
        totals += [f"{counted(len(names), 'node')} with {counted(gpus, 'GPU')} {fate}"] * bool(names)
    return (*result.changes, *([f"in all, {some(totals)}"] if totals else []))


def counted_apart(result: Result) -> str:
    """Why the plan of a scenario can have more GPUs started than its row."""
    replacing = result.plan.score.gpus - result.figures.started_gpus
    return f"Of these GPUs, {number(replacing)} replace displaced ones, and count as no new work." * (
        replacing > 0
    )


def _headline(results: Sequence[Result]) -> str:
    today, *others = results
    changes = {one.name: one.figures.running_gpus - today.figures.running_gpus for one in others}
    if not any(changes.values()):
        where = f"With “{others[0].name}”" if len(others) == 1 else "In every scenario"
        return f"{where}, as many GPUs run as today" if others else "No scenario was solved"
    best, worst = max(changes, key=changes.__getitem__), min(changes, key=changes.__getitem__)
    first = best if changes[best] > 0 else worst
    gpus = counted(abs(changes[first]), "more GPU" if changes[first] > 0 else "fewer GPU")
    headline = f"“{first}” runs {gpus} than today"
    if changes[best] > 0 > changes[worst]:
        return f"{headline}, and “{worst}” {number(-changes[worst])} fewer"
    return headline
