"""What the replays of some placers came to, in each form that it can be had in."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from pydantic.alias_generators import to_camel

from closeknit.adapters.core.source import warn
from closeknit.models.arguments import checked
from closeknit.models.errors import unknown
from closeknit.planning.replay.recorded import has_node_lists
from closeknit.planning.replay.simulation import PlacerComparison, PlacerFigures, SeedSpread
from closeknit.planning.replay.study import ClusterFiles, PlacerStudy, sweep_of
from closeknit.planning.replay.sweep import PlacerSweep, SweptReplays
from closeknit.planning.timeline.state import JobHistory
from closeknit.planning.timeline.summary import OF_FINISHED_JOBS
from closeknit.report.content.placers import account_of
from closeknit.report.content.recorded import with_recorded
from closeknit.report.html.savable import SavablePage
from closeknit.report.terminal.replay import replay_view
from closeknit.report.terminal.screen import render

_KEYS = ("placer", "load", "seed")
_RANKS = "avgJctHours"


@checked
def simulate(
    cluster: ClusterFiles,
    *,
    processes: int = 1,
    dask: str | None = None,
    sweep_dir: str | Path | None = None,
    **study: Any,
) -> "PlacerResults":
    """`closeknit simulate`, with its flags as keywords: one replay for each placer, load and seed.

    `cluster` is a file, a list of files or a `Round`, and the jobs are a `trace` or `synthetic`. `load` and
    `seed` may be lists. `placer` is a name, a function as `closeknit.placers` describes, a list of these, or
    a dict that gives each its name. After Ctrl-C, it gives the loads and seeds that are finished.
    """
    keywords = [field.name for field in fields(PlacerStudy)]
    for name in study.keys() - keywords:
        raise TypeError(f"simulate() has {unknown('keyword', name, keywords)}")
    sweep = sweep_of(PlacerStudy(cluster=cluster, **study))
    swept = sweep.run(processes, dask, sweep_dir)
    if not swept.results:
        raise KeyboardInterrupt
    return PlacerResults(sweep, swept)


class PlacerResults(SavablePage):
    """It prints as a table, and shows in a notebook as a report. Its rows suit `pandas.DataFrame`."""

    def __init__(self, sweep: PlacerSweep, swept: SweptReplays) -> None:
        self._results, self._recorded, self._trace = swept.results, swept.recorded, sweep.inputs[0].jobs
        account = account_of(sweep, swept.results)
        self._account = with_recorded(account, swept.recorded, self._trace) if swept.recorded else account
        self._all = [*swept.results, *filter(None, [swept.recorded])]
        for warning in dict.fromkeys(warning for result in swept.results for warning in result.warnings):
            warn(warning)

    def figures(self) -> list[dict[str, Any]]:
        """A row for each placer, load and seed. It ends with the spread of `avgJctHours` over the seeds."""
        spreads = {(one.placer, one.load): one for one in self._spreads() if one.figure == _RANKS}
        rows = []
        for figures in (result.figures for result in self._all):
            own = spreads.get((figures.placer, figures.load))
            spread = {f"{_RANKS}Mean": own and own.mean, f"{_RANKS}Std": own and own.std}
            rows.append(_keys(figures) | self._numbers(figures) | spread)
        return rows

    def spread(self) -> list[dict[str, Any]]:
        """A row for each placer, load and figure: its `mean`, `std`, `min` and `max` over the seeds."""
        return [one.model_dump() for one in self._spreads()]

    def jobs(self) -> list[dict[str, Any]]:
        """A row for each job of each run. Times are seconds. `refusal` says why a job never finished."""
        return [_keys(result.figures) | _job(record) for result in self._all for record in result.records]

    def json(self) -> str:
        """As `-o json` writes it."""
        first, *others = runs = [result.figures for result in self._results]
        whole = PlacerComparison(
            **dict(first),
            compared=tuple(others),
            spread=tuple(self._spreads()) if len({run.seed for run in runs}) > 1 else (),
            as_it_happened=self._recorded.figures if self._recorded else None,
        )
        return whole.model_dump_json(indent=2) + "\n"

    def html(self) -> str:
        """One page that needs no network."""
        from closeknit.report.html.replays import replay_page

        return replay_page(self._account)

    def table(self, everything: bool = False) -> str:
        """What it prints as. With `everything`, no list is cut short."""
        return render(replay_view(self._account, everything))

    def __repr__(self) -> str:
        return self.table()

    def _numbers(self, figures: PlacerFigures) -> dict[str, float | None]:
        meaningless: tuple[str, ...] = () if figures.finished_jobs else OF_FINISHED_JOBS
        if self._recorded and figures is self._recorded.figures and not has_node_lists(self._trace):
            meaningless += ("hops", "excess_hops")
        return figures.model_dump(exclude={"refused", *_KEYS}) | dict.fromkeys(map(to_camel, meaningless))

    def _spreads(self) -> Iterator[SeedSpread]:
        found = defaultdict(list)
        for figures in (result.figures for result in self._results):
            for name, value in self._numbers(figures).items():
                if value is not None:
                    found[figures.placer, figures.load, name].append(value)
        for (placer, load, figure), values in found.items():
            yield SeedSpread(
                placer=placer,
                load=load,
                figure=figure,
                seeds=len(values),
                mean=fmean(values),
                std=stdev(values) if values[1:] else None,
                min=min(values),
                max=max(values),
            )


def _keys(figures: PlacerFigures) -> dict[str, Any]:
    return {name: getattr(figures, name) for name in _KEYS}


def _job(record: JobHistory) -> dict[str, Any]:
    ran = record.ran
    return (
        {"job": record.name, "gpus": record.gpus, "arrival": record.arrival, "start": record.start}
        | {"end": record.end, "jct": None if record.end is None else record.end - record.arrival}
        | {"waited": None if record.start is None else record.waited, "ran": ran}
        | {"hops": record.hop_seconds / ran if ran else None}
        | {"excessHops": record.excess_hop_seconds / ran if ran else None}
        | {"moves": record.moves, "restarts": record.restarts, "refusal": record.refusal}
    )
