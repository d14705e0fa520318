"""Replays side by side: a line for each policy, placer and load, with the mean over its seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from closeknit.planning.replay.simulation import PlacerFigures
from closeknit.planning.timeline.state import JobHistory
from closeknit.planning.timeline.summary import LARGE, OF_FINISHED_JOBS
from closeknit.policies.replay.lanes import LANES, Span, sampled
from closeknit.policies.replay.result import RunFigures

MORE, FEWER, NEITHER = 1, -1, 0


class ReplayMetric(NamedTuple):
    field: str
    label: str
    form: str
    better: int = FEWER
    """The sign of a change for the better."""
    shown_by: str | None = None
    """It is shown only where some run has this figure."""
    varies: bool = False
    """It is shown with its deviation over the seeds, if it has any. The mean completion time always is."""

    def spelled(self, value: float) -> str:
        return self.form.format(round(value, 1 if "g" in self.form else 9))


_HOURS, _COUNT = "{:,.2f} h", "{:,.0f}"
JCT, FINISHED = "avg_jct_hours", "finished_jobs"
# A spread gang, or a job on a slow GPU, holds its GPUs longer. So holding more is neither good nor bad.
OF_POLICIES = (
    ReplayMetric(FINISHED, "jobs finished", "{:,.6g}", MORE, shown_by="refused"),
    ReplayMetric(JCT, "mean JCT", _HOURS),
    ReplayMetric("p99_jct_hours", "p99 JCT", _HOURS),
    ReplayMetric("makespan_hours", "makespan", _HOURS),
    ReplayMetric("utilization", "utilisation", "{:.1%}", NEITHER),
    ReplayMetric("avg_rho", "mean rho", "{:,.2f}"),
    ReplayMetric("worst_rho", "worst rho", "{:,.2f}"),
    ReplayMetric("total_cost", "cost", "{:,.2f}", shown_by="total_cost"),
    ReplayMetric("missed_deadlines", "missed deadlines", "{:,.6g}", shown_by="deadlines"),
    ReplayMetric("spread_share", "time spread", "{:.1%}", shown_by="placer"),
)
_OF_PLACERS = (
    ReplayMetric(FINISHED, "jobs finished", "{:,.8g}", MORE),
    ReplayMetric(JCT, "mean completion time", _HOURS),
    ReplayMetric("p99_jct_hours", "p99 completion time", _HOURS),
    ReplayMetric("gpu_weighted_wait_hours", "GPU-weighted wait", _HOURS),
    ReplayMetric(
        "longest_large_wait_hours",
        f"longest wait, {LARGE}+ GPUs",
        _HOURS,
        shown_by="longest_large_wait_hours",
    ),
    ReplayMetric("makespan_hours", "makespan", _HOURS),
    ReplayMetric("utilization", "GPUs held", "{:.1%}", NEITHER),
    ReplayMetric("excess_hops", "excess hops", _COUNT),
    ReplayMetric("started_gpus", "GPUs started", _COUNT, NEITHER),
    ReplayMetric("moved_gpus", "GPUs moved", _COUNT, NEITHER),
    ReplayMetric("restarts", "restarts", _COUNT, shown_by="restarts"),
    ReplayMetric("lost_gpu_hours", "GPU-hours lost to failures", _COUNT, shown_by="lost_gpu_hours"),
)
OF_PLACERS = tuple(metric._replace(varies=True) for metric in _OF_PLACERS)


class ReplayRun(NamedTuple):
    figures: PlacerFigures | RunFigures
    records: Sequence[JobHistory]
    lanes: Mapping[int, Sequence[Span]]


@dataclass(frozen=True)
class ReplayGroup:
    name: str
    load: str | None
    """Where the loads differ."""
    runs: Sequence[ReplayRun]
    """One for each seed."""
    unknown: tuple[str, ...] = ()
    """The fields of the figures that mean nothing for it."""

    @property
    def label(self) -> str:
        return f"{self.name} at {self.load}" if self.load else self.name

    def values(self, metric: ReplayMetric) -> list[float]:
        return [getattr(run.figures, metric.field) or 0 for run in self.runs]

    def mean(self, metric: ReplayMetric) -> float:
        return fmean(self.values(metric))

    def rounded(self, metric: ReplayMetric) -> str:
        return "not known" if metric.field in self.unknown else metric.spelled(self.mean(metric))

    def spelled(self, metric: ReplayMetric) -> str:
        """With the deviation over the seeds."""
        values = self.values(metric)
        is_shown = metric.field == JCT or (metric.varies and len(set(values)) > 1)
        if len(values) < 2 or metric.field in self.unknown or not is_shown:
            return self.rounded(metric)
        return f"{self.rounded(metric)} ± {metric.spelled(stdev(values)).rstrip(' h%')}"


@dataclass(frozen=True)
class ReplayAccount:
    """All that the terminal and the report say of some replays."""

    subject: str
    groups: Sequence[ReplayGroup]
    metrics: Sequence[ReplayMetric]
    conditions: Sequence[tuple[str, str]]
    """Each a label and its text."""
    notes: Sequence[str]
    recorded: Sequence[ReplayGroup] = ()
    """What really happened, if the trace says. It stands first, and is not ranked."""


def shown(metrics: Sequence[ReplayMetric], groups: Sequence[ReplayGroup]) -> list[ReplayMetric]:
    figures = [run.figures for group in groups for run in group.runs]
    return [one for one in metrics if not one.shown_by or any(getattr(f, one.shown_by) for f in figures)]


def over_seeds(count: int) -> str:
    return f"Means of {count} seeds, ± one standard deviation."


def unknown_in(runs: Sequence[ReplayRun]) -> tuple[str, ...]:
    """Where no job finishes, a time of 0 would read as the best."""
    return () if all(run.figures.finished_jobs for run in runs) else OF_FINISHED_JOBS


def placed_run(figures: PlacerFigures, records: Sequence[JobHistory]) -> ReplayRun:
    """A job that was stopped on the way shows as running for that share of its span."""
    refused = [job for job, record in enumerate(records) if record.refusal][:LANES]
    lanes: dict[int, list[Span]] = {job: [] for job in (*sampled(len(records)), *refused)}
    for job, spans in lanes.items():
        start, end = records[job].start, records[job].end
        if start is not None and end is not None and end > start:
            spans.append(Span(start, end, "running", min(1, records[job].ran / (end - start))))
    return ReplayRun(figures, records, lanes)


def never_finished(groups: Sequence[ReplayGroup]) -> list[tuple[str, str, str]]:
    """Each such job, under whom, and why. Those that tell the runs apart come first."""
    found: dict[tuple[str, str], dict[str, None]] = {}
    for group in groups:
        for refusal in (one for run in group.runs for one in run.figures.refused):
            found.setdefault((refusal.job, refusal.reason), {})[group.label] = None
    rows = sorted(found.items(), key=lambda row: len(row[1]) == len(groups))
    return [(job, "all" if len(by) == len(groups) else ", ".join(by), why) for (job, why), by in rows]
