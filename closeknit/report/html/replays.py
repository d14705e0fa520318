"""The report of replays: policies or placers side by side, their completion times, and their timelines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from closeknit.adapters.core.files import save
from closeknit.models.words import counted
from closeknit.planning.replay.simulation import Conditions, ReplayResult
from closeknit.report.content.replays import (
    OF_PLACERS,
    ReplayGroup,
    ReplayMetric,
    ReplayRun,
    of_placer,
    shown,
)
from closeknit.report.html.shell import document
from closeknit.report.terminal.replay import assumed

_POINTS = 240
_MOST_TIMELINES = 60
"""Each is up to some hundred kilobytes of the page."""
_HOUR = 3600


def replay_page(
    headline: str, standings: Sequence[ReplayGroup], measures: Sequence[ReplayMetric], notes: Sequence[str]
) -> str:
    data = {
        "headline": headline,
        "notes": list(notes),
        "measures": [{"label": one.label, "moreIsBetter": one.more_is_better} for one in measures],
        "standings": [
            {
                "name": standing.name,
                "load": standing.load,
                "label": standing.label,
                "values": [standing.mean(measure) for measure in measures],
                "texts": [standing.spelled(measure) for measure in measures],
                "jcts": _quantiles(standing.runs),
                "present": _present(standing.runs[0]),
                "lanes": _lanes(standing.runs[0]) if number < _MOST_TIMELINES else None,
                "jobs": len(standing.runs[0].records),
                "seeds": len(standing.runs),
            }
            for number, standing in enumerate(standings)
        ],
    }
    body = Markup('<main id="report"></main><noscript>{}. The rest needs JavaScript.</noscript>')
    return document(headline, body.format(headline), styles=("replays.css",), script="replays.js", data=data)


def save_placers(path: Path, outcomes: Sequence[ReplayResult], gpus: int, conditions: Conditions) -> None:
    standings = [of_placer(one.figures.placer, one.figures, one.records) for one in outcomes]
    headline = f"{counted(outcomes[0].figures.jobs, 'job')} on {counted(gpus, 'GPU')}"
    notes = ["JCT is from arrival to end.", assumed(conditions)]
    save(path, replay_page(headline, standings, shown(OF_PLACERS, standings), notes).encode())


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
