"""Replays side by side: a line for each policy, placer and load, with the mean over its seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from closeknit.models.words import duration
from closeknit.planning.replay.simulation import Conditions
from closeknit.planning.timeline.state import JobHistory
from closeknit.planning.timeline.summary import Summary
from closeknit.policies.replay.lanes import Span, sampled
from closeknit.policies.replay.result import RunResult


class ReplayMetric(NamedTuple):
    field: str
    label: str
    form: str
    more_is_better: bool = False
    shown_by: str | None = None
    """It is shown only where some run has this figure."""


_HOURS = "{:,.2f} h"
_METRICS = (
    ReplayMetric("avg_jct_hours", "mean JCT", _HOURS),
    ReplayMetric("p99_jct_hours", "p99 JCT", _HOURS),
    ReplayMetric("makespan_hours", "makespan", _HOURS),
    ReplayMetric("utilization", "utilisation", "{:.1%}", more_is_better=True),
)
OF_POLICIES = (
    *_METRICS,
    ReplayMetric("avg_rho", "mean rho", "{:,.2f}"),
    ReplayMetric("worst_rho", "worst rho", "{:,.2f}"),
    ReplayMetric("total_cost", "cost", "{:,.2f}", shown_by="total_cost"),
    ReplayMetric("missed_deadlines", "missed deadlines", "{:,.6g}", shown_by="deadlines"),
    ReplayMetric("spread_share", "time spread", "{:.1%}", shown_by="placer"),
)
OF_PLACERS = (
    *_METRICS,
    ReplayMetric("gpu_weighted_wait_hours", "GPU-weighted wait", _HOURS),
    ReplayMetric("excess_hops", "excess hops", "{:,.0f}"),
    ReplayMetric("moved_gpus", "GPUs moved", "{:,.0f}", shown_by="moved_gpus"),
    ReplayMetric("finished_jobs", "jobs finished", "{:,.0f}", more_is_better=True, shown_by="refused"),
)


class ReplayRun(NamedTuple):
    figures: Summary
    records: Sequence[JobHistory]
    lanes: Mapping[int, Sequence[Span]]


@dataclass(frozen=True)
class ReplayGroup:
    name: str
    load: str | None
    """Where the loads differ."""
    runs: Sequence[ReplayRun]
    """One for each seed."""

    @property
    def label(self) -> str:
        return f"{self.name} at {self.load}" if self.load else self.name

    def mean(self, metric: ReplayMetric) -> float:
        return fmean(getattr(run.figures, metric.field) or 0 for run in self.runs)

    def spelled(self, metric: ReplayMetric) -> str:
        """The first metric has its deviation over the seeds."""
        text = metric.form.format(round(self.mean(metric), 1 if "g" in metric.form else 9))
        if len(self.runs) > 1 and metric == _METRICS[0]:
            return f"{text} ± {stdev(run.figures.avg_jct_hours for run in self.runs):,.2f}"
        return text


def shown(metrics: Sequence[ReplayMetric], groups: Sequence[ReplayGroup]) -> list[ReplayMetric]:
    figures = [run.figures for group in groups for run in group.runs]
    return [one for one in metrics if not one.shown_by or any(getattr(f, one.shown_by) for f in figures)]


def of_policies(results: Sequence[RunResult]) -> list[ReplayGroup]:
    placers, loads = {one.figures.placer for one in results}, {one.figures.load for one in results}
    runs: dict[tuple[str, str | None], list[ReplayRun]] = {}
    for result in results:
        figures = result.figures
        name = f"{figures.policy}, {figures.placer}" if len(placers) > 1 else figures.policy
        key = name, figures.load if len(loads) > 1 else None
        runs.setdefault(key, []).append(ReplayRun(figures, result.records, result.lanes))
    return [ReplayGroup(*key, some) for key, some in runs.items()]


def of_placer(name: str, figures: Summary, records: Sequence[JobHistory]) -> ReplayGroup:
    """A job that was stopped on the way shows as running for that share of its span."""
    lanes: dict[int, list[Span]] = {job: [] for job in sampled(len(records))}
    for job, spans in lanes.items():
        start, end = records[job].start, records[job].end
        if start is not None and end is not None and end > start:
            spans.append(Span(start, end, "running", min(1, records[job].ran / (end - start))))
    return ReplayGroup(name, None, [ReplayRun(figures, records, lanes)])


def assumed(conditions: Conditions) -> str:
    slowdown, restarts = conditions.slowdown, conditions.restarts
    if isinstance(slowdown, int | float):
        slower = f"{slowdown:.0%} longer for each level with excess hops" if slowdown else ""
    else:
        slower = ", ".join(f"{lost:.0%} longer with excess hops at {at}" for at, lost in slowdown.items())
    move = duration(restarts.checkpoint + restarts.startup)
    return f"Assumed: a spread gang takes {slower or 'no longer'}, and a move costs {move}."
