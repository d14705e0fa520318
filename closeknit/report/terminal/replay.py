"""The figures of one trace under several placers, side by side."""

from collections.abc import Callable, Sequence

from rich.text import Text

from closeknit.models.words import counted
from closeknit.planning.replay.simulation import Conditions, PlacerFigures
from closeknit.planning.timeline.summary import LARGE
from closeknit.report.content.replays import assumed
from closeknit.report.terminal.screen import Blocks, add_row, first, heading, table

_MOST_REFUSED = 10
_MOST_WITH_A_RATIO = 3
"""With more placers, that column would not fit a terminal."""
_HOURS, _COUNT = "{:,.2f} h".format, "{:,.0f}".format
_ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "finished_jobs": ("jobs finished", _COUNT),
    "avg_jct_hours": ("mean completion time", _HOURS),
    "p99_jct_hours": ("p99 completion time", _HOURS),
    "gpu_weighted_wait_hours": ("GPU-weighted wait", _HOURS),
    "longest_large_wait_hours": (f"longest wait, {LARGE}+ GPUs", _HOURS),
    "makespan_hours": ("makespan", _HOURS),
    "utilization": ("GPUs held", "{:.1%}".format),
    "excess_hops": ("excess hops", _COUNT),
    "started_gpus": ("GPUs started", _COUNT),
    "moved_gpus": ("GPUs moved", _COUNT),
    "restarts": ("restarts", _COUNT),
}
_ONLY_IF_ANY = {"longest_large_wait_hours", "restarts"}


def replay_view(
    runs: Sequence[PlacerFigures],
    gpus: int,
    load: float | None,
    conditions: Conditions,
    everything: bool = False,
) -> Blocks:
    at_load = "" if load is None else f", at {load:.0%} load"
    yield heading(f"{counted(runs[0].jobs, 'job')} on {counted(gpus, 'GPU')}{at_load}")
    ratio = [f"{runs[0].placer} ÷ {runs[1].placer}"] if 1 < len(runs) <= _MOST_WITH_A_RATIO else []
    headers = [*(run.placer for run in runs), *ratio]
    made = table("", *headers, numbers=headers)
    for name, (label, spell) in _ROWS.items():
        values = [getattr(run, name) for run in runs]
        if any(values) or name not in _ONLY_IF_ANY:
            ratios = [f"{values[0] / values[1]:.2f}" if values[1] else ""] if ratio else []
            add_row(made, label, *map(spell, values), *ratios)
    yield made
    yield from _refused(runs, everything)
    yield Text()
    for run in runs:
        if run.rounds:
            beaten = f"{run.improved_rounds or 0:,} of {counted(run.rounds, 'round')}"
            yield Text(f"The solver improved on its greedy plan in {beaten}.", style="dim")
    yield Text(assumed(conditions), style="dim")


def _refused(runs: Sequence[PlacerFigures], everything: bool) -> Blocks:
    placers: dict[tuple[str, str], dict[str, None]] = {}
    for run in runs:
        for refusal in run.refused:
            placers.setdefault((refusal.job, refusal.reason), {})[run.placer] = None
    if not placers:
        return
    yield Text()
    yield heading("Never finished", "yellow")
    shown, more = first(list(placers), _MOST_REFUSED, everything)
    made = table("job", "under", "why")
    for job, reason in shown:
        under = placers[job, reason]
        add_row(made, job, "all" if len(under) == len(runs) else ", ".join(under), reason)
    yield made
    yield from more
