"""Scenarios side by side, for the view."""

from collections.abc import Sequence

from closeknit.models.words import counted, number, some
from closeknit.planning.whatif import Comparison, Result
from closeknit.report.html.view import ComparisonView, FigureColumn

_MORE, _FEWER, _NEITHER = 1, -1, 0
_COLUMNS = {
    "running_gpus": ("GPUs running", _MORE),
    "started_gpus": ("GPUs started", _MORE),
    "waiting_gangs": ("gangs waiting", _FEWER),
    "waiting_gpus": ("GPUs waiting", _FEWER),
    "displaced_gpus": ("GPUs displaced", _FEWER),
    "stalled_gpus": ("GPUs stalled", _FEWER),
    "preempted_gpus": ("GPUs preempted", _FEWER),
    "moved_gpus": ("GPUs moved", _FEWER),
    "hops": ("hops", _NEITHER),
    "excess_hops": ("excess hops", _FEWER),
    "free_nodes": ("nodes free", _NEITHER),
    "fragmentation": ("fragmentation %", _FEWER),
}
_IF_ANY = {"displaced_gpus", "stalled_gpus", "preempted_gpus", "moved_gpus"}


def side_by_side(comparison: Comparison) -> ComparisonView:
    columns = []
    for field, (label, better) in _COLUMNS.items():
        values = [getattr(one.figures, field) for one in comparison.scenarios]
        if field == "fragmentation":
            values = [round(100 * value) for value in values]
        if field not in _IF_ANY or any(values):
            columns.append(FigureColumn(label, better, tuple(values)))
    note = f"Interrupted before {some(comparison.unfinished)}." if comparison.unfinished else ""
    return ComparisonView(_headline(comparison.scenarios), note, tuple(columns))


def counted_apart(result: Result) -> str:
    """Why the plan of a scenario can have more GPUs started, and more gangs waiting, than its row."""
    replacing = result.plan.score.gpus - result.figures.started_gpus
    stalled = len(result.plan.unplaced) - result.figures.waiting_gangs
    parts = [f"{number(replacing)} of the GPUs started"] * (replacing > 0)
    parts += [f"{number(stalled)} of the waiting gangs"] * (stalled > 0)
    return f"The table above counts {' and '.join(parts)} as displaced." if parts else ""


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
