"""The runs of a study of policies: their figures, and the conditions that they rest on."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from closeknit.models.words import counted, duration, some
from closeknit.policies.replay.result import RunResult
from closeknit.policies.replay.study import Runs
from closeknit.report.content.replays import (
    OF_POLICIES,
    ReplayAccount,
    ReplayGroup,
    ReplayRun,
    over_seeds,
    shown,
)


def account_of(runs: Runs, results: Sequence[RunResult]) -> ReplayAccount:
    setup, groups = runs.setups[0], _groups(results)
    gpus = some([f"{count:,} {gpu_type}" for gpu_type, count in setup.cluster.gpus.items()], 6)
    jobs = counted(len(setup.jobs), "synthetic job" if "trace" in runs.synthetic else "job")
    at_load = f", at a load of {results[0].figures.load}" if setup.load and not groups[0].load else ""
    conditions, notes = list(_conditions(runs, results)), list(_notes(runs, groups))
    return ReplayAccount(f"{jobs} on {gpus}{at_load}", groups, shown(OF_POLICIES, groups), conditions, notes)


def _groups(results: Sequence[RunResult]) -> list[ReplayGroup]:
    placers, loads = {one.figures.placer for one in results}, {one.figures.load for one in results}
    runs: dict[tuple[str, str | None], list[ReplayRun]] = {}
    for result in results:
        figures = result.figures
        name = f"{figures.policy}, {figures.placer}" if len(placers) > 1 else figures.policy
        key = name, figures.load if len(loads) > 1 else None
        runs.setdefault(key, []).append(ReplayRun(figures, result.records, result.lanes))
    return [ReplayGroup(*key, some) for key, some in runs.items()]


def _conditions(runs: Runs, results: Sequence[RunResult]) -> Iterator[tuple[str, str]]:
    setup = runs.setups[0]
    loads = list(dict.fromkeys(one.figures.load for one in results if one.figures.load))
    seeds = list(dict.fromkeys(str(one.figures.seed) for one in results))
    trace = PurePath(setup.file).name if setup.file else "a trace"
    yield "jobs", "synthetic" if "trace" in runs.synthetic else f"from {trace}"
    yield "load", some(loads, 10) or "as the jobs arrive"
    yield "seeds" if seeds[1:] else "seed", some(seeds, 10)
    yield "failures", "none"
    yield "moves", f"any job may change GPUs every {duration(setup.round)}, at no cost"


def _notes(runs: Runs, groups: Sequence[ReplayGroup]) -> Iterator[str]:
    setup, seeds = runs.setups[0], max(len(one.runs) for one in groups)
    yield "JCT is from arrival to end. Rho is JCT over that on an equal part of the cluster."
    if seeds > 1:
        yield over_seeds(seeds)
    if setup.window:
        yield f"Jobs {setup.window.start} to {setup.window.stop - 1} are measured."
    if setup.compatible:
        yield "Gavel's defects are reproduced."
    if "throughputs" in runs.synthetic:
        yield "The throughputs are synthetic: made up, and not measured on any GPU."
