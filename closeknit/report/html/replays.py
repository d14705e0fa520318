"""The report of replays: policies or placers side by side, their completion times, and their timelines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from closeknit.adapters.core.files import save
from closeknit.models.words import counted
from closeknit.planning.replay.simulation import Conditions, ReplayResult
from closeknit.report.content import replays
from closeknit.report.content.replays import ReplayGroup, ReplayMetric, ReplayRun
from closeknit.report.html.shell import document

_POINTS = 240
_MOST_TIMELINES = 60
"""Each is up to some hundred kilobytes of the page."""
_HOUR = 3600


def replay_page(
    headline: str, groups: Sequence[ReplayGroup], metrics: Sequence[ReplayMetric], notes: Sequence[str]
) -> str:
    data = {
        "headline": headline,
        "notes": list(notes),
        "measures": [{"label": one.label, "moreIsBetter": one.more_is_better} for one in metrics],
        "standings": [
            {
                "name": group.name,
                "load": group.load,
                "label": group.label,
                "values": [group.mean(metric) for metric in metrics],
                "texts": [group.spelled(metric) for metric in metrics],
                "jcts": _quantiles(group.runs),
                "present": _present(group.runs[0]),
                "lanes": _lanes(group.runs[0]) if number < _MOST_TIMELINES else None,
                "jobs": len(group.runs[0].records),
                "seeds": len(group.runs),
            }
            for number, group in enumerate(groups)
        ],
    }
    return document(headline, ("replays.css",), "replays.js", data)


def save_placers(path: Path, results: Sequence[ReplayResult], gpus: int, conditions: Conditions) -> None:
    groups = [replays.of_placer(one.figures.placer, one.figures, one.records) for one in results]
    headline = f"{counted(results[0].figures.jobs, 'job')} on {counted(gpus, 'GPU')}"
    notes = ["JCT is from arrival to end.", replays.assumed(conditions)]
    save(path, replay_page(headline, groups, replays.shown(replays.OF_PLACERS, groups), notes).encode())


def _hours(seconds: float) -> float:
    return round(seconds / _HOUR, 4)


def _quantiles(runs: Sequence[ReplayRun]) -> list[float]:
    """Evenly spaced, of the jobs of all seeds. The last is the longest."""
    jcts = sorted(one.end - one.arrival for run in runs for one in run.records if one.end is not None)
    count = min(len(jcts), _POINTS)
    return [_hours(jcts[-(-(point + 1) * len(jcts) // count) - 1]) for point in range(count)]


def _present(run: ReplayRun) -> list[tuple[float, int]]:
    """The jobs that have come and not ended, over time."""
    done = [(one.arrival, one.end) for one in run.records if one.end is not None]
    if not done:
        return []
    arrivals, ends = np.sort(np.array(done), axis=0).T
    moments = np.union1d(arrivals, ends)
    if len(moments) > 2 * _POINTS:
        moments = np.linspace(moments[0], moments[-1], 2 * _POINTS)
    counts = np.searchsorted(arrivals, moments, "right") - np.searchsorted(ends, moments, "right")
    return list(zip(map(_hours, moments.tolist()), counts.tolist(), strict=True))


def _lanes(run: ReplayRun) -> list[dict[str, Any]]:
    return [
        {
            "job": run.records[job].name,
            "gpus": run.records[job].gpus,
            "arrival": _hours(run.records[job].arrival),
            "end": None if (end := run.records[job].end) is None else _hours(end),
            "spans": [(_hours(s.since), _hours(s.until), s.gpu_type, round(s.share, 2)) for s in spans],
        }
        for job, spans in sorted(run.lanes.items())
    ]
