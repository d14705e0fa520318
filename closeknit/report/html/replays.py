"""The report of replays: who wins, the runs side by side, their completion times, and their timelines."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from closeknit.report.content.ranking import Ranking, findings, rankings
from closeknit.report.content.replays import (
    JCT,
    ReplayAccount,
    ReplayGroup,
    ReplayMetric,
    ReplayRun,
    never_finished,
)
from closeknit.report.html.shell import document

_POINTS = 240
_MOST_TIMELINES = 60
"""Each is up to some hundred kilobytes of the page."""
_HOUR = 3600


def replay_page(account: ReplayAccount) -> str:
    (headline, caveats), metrics, by_load = findings(account), account.metrics, rankings(account)
    last_load_first = [group for ranking in reversed(by_load.values()) for group in ranking.groups]
    drawn = {group.label for group in (*last_load_first[:_MOST_TIMELINES], *account.recorded)}
    data = {
        "headline": headline,
        "caveats": caveats,
        "subject": account.subject,
        "conditions": account.conditions,
        "notes": account.notes,
        "measures": [{"label": one.label, "better": one.better} for one in metrics],
        "jct": [one.field for one in metrics].index(JCT),
        "unfinished": never_finished(account.groups),
        "standings": [
            _standing(group, ranking, metrics)
            | {"lanes": _lanes(group.runs[0]) if group.label in drawn else None}
            for ranking in by_load.values()
            for group in (*ranking.groups, *account.recorded)
        ],
    }
    return document(headline, ("replays.css",), "replays.js", data)


def _standing(group: ReplayGroup, ranking: Ranking, metrics: Sequence[ReplayMetric]) -> dict[str, Any]:
    figures = [run.figures for run in group.runs]
    return {
        "name": group.name,
        "load": group.load,
        "label": group.label,
        "ranked": ranking.ranks(group),
        "values": [group.mean(metric) for metric in metrics],
        "texts": [group.spelled(metric) for metric in metrics],
        "best": [any(one is group for one in ranking.best(metric)) for metric in metrics],
        "jcts": _quantiles(group.runs),
        "present": _present(group.runs[0]),
        "jobs": len(group.runs[0].records),
        "seeds": len(group.runs),
        "bySeed": [(str(one.seed), one.avg_jct_hours) for one in figures if one.finished_jobs],
    }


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
            "refusal": run.records[job].refusal,
            "spans": [(_hours(s.since), _hours(s.until), s.gpu_type, round(s.share, 2)) for s in spans],
        }
        for job, spans in sorted(run.lanes.items())
    ]
