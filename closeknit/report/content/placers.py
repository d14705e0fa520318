"""One trace under several placers: its figures, and the conditions that they rest on."""

from collections.abc import Iterator, Sequence

from closeknit.models import Round
from closeknit.models.words import counted, duration, percent, some
from closeknit.planning.replay.assumptions import node_gpus
from closeknit.planning.replay.simulation import Conditions, PlacerFigures, ReplayResult
from closeknit.planning.replay.sweep import PlacerSweep
from closeknit.planning.timeline.slowdown import slower
from closeknit.report.content import replays
from closeknit.report.content.replays import ReplayAccount, ReplayGroup, ReplayRun


def account_of(sweep: PlacerSweep, results: Sequence[ReplayResult]) -> ReplayAccount:
    first, runs = sweep.inputs[0], [one.figures for one in results]
    shares = dict.fromkeys(run.load for run in runs if run.load)
    loads = [percent(share if first.load else round(share, 2)) for share in shares]
    groups = _groups(results, by_load=len(loads) > 1)
    jobs = counted(len(first.jobs), "synthetic job" if sweep.mix else "job")
    at_load = f", at {loads[0]} load" if len(loads) == 1 else ""
    return ReplayAccount(
        subject=f"{jobs} on {counted(sum(node_gpus(first.cluster)), 'GPU')}{at_load}",
        groups=groups,
        metrics=replays.shown(replays.OF_PLACERS, groups),
        conditions=list(_conditions(sweep, runs, loads)),
        notes=[*_notes(groups, runs), assumed(first.cluster, first.conditions)],
    )


def _groups(results: Sequence[ReplayResult], by_load: bool) -> list[ReplayGroup]:
    runs: dict[tuple[str, str | None], list[ReplayRun]] = {}
    for result in results:
        figures = result.figures
        key = figures.placer, percent(figures.load or 0) if by_load else None
        runs.setdefault(key, []).append(replays.placed_run(figures, result.records))
    return [ReplayGroup(*key, own, replays.unknown_in(own)) for key, own in runs.items()]


def _notes(groups: Sequence[ReplayGroup], runs: Sequence[PlacerFigures]) -> Iterator[str]:
    if (seeds := max(len(one.runs) for one in groups)) > 1:
        yield replays.over_seeds(seeds)
        if all(len({run.figures.avg_jct_hours for run in one.runs}) == 1 for one in groups):
            yield "The seeds change nothing here, so together they say no more than one."
    if rounds := sum(run.rounds or 0 for run in runs):
        improved = sum(run.improved_rounds or 0 for run in runs)
        yield f"The solver improved on its greedy plan in {improved:,} of {counted(rounds, 'round')}."


def assumed(cluster: Round, conditions: Conditions) -> str:
    restarts, told = conditions.restarts, slower(cluster)
    actual = (
        told if conditions.slowdown is None else slower(cluster.with_options(slowdown=conditions.slowdown))
    )
    move = duration(restarts.of_a_move)
    misled = f" The solver is told {told}." * (told != actual)
    return f"Assumed: a spread gang takes {actual}, and a move costs {move}.{misled}"


def _conditions(
    sweep: PlacerSweep, runs: Sequence[PlacerFigures], loads: Sequence[str]
) -> Iterator[tuple[str, str]]:
    first, seeds = sweep.inputs[0], list(dict.fromkeys(str(run.seed) for run in runs))
    jobs, failures, budget = first.jobs, first.conditions.failures, first.cluster.options.move_budget
    yield "jobs", f"synthetic, of the {sweep.mix} mix" if sweep.mix else f"from {sweep.trace or 'a trace'}"
    yield "load", f"{some(loads, 10)} of the GPU time" if loads else "all jobs arrive at once"
    yield "seeds" if seeds[1:] else "seed", some(seeds, 10)
    kinds = [f"{counted(len(first.conditions.faults), 'outage')} from a file"] * bool(first.conditions.faults)
    if failures.every:
        kinds.append(
            f"each node every {duration(failures.every)} on average, for {duration(failures.repair)}"
        )
    yield "failures", ", and ".join(kinds) or "none"
    if (movable := sum(job.asks.movable for job in jobs)) and budget:
        yield "moves", f"only the solver moves jobs, and it may move {movable:,} of the {len(jobs):,}"
    else:
        yield "moves", "no job may move"
