"""What the solver would have saved over a past trace, and how far a replay of it can be trusted."""

from collections.abc import Iterator, Sequence

from closeknit.ask import premises
from closeknit.ask.forecasts import PastRun, PastSavings, Saving
from closeknit.ask.frozen_round import Progress
from closeknit.ask.premises import HOUR, Trace
from closeknit.models import InputError, Round
from closeknit.models.arguments import checked
from closeknit.models.defaults import tuned, with_options
from closeknit.models.errors import unknown
from closeknit.models.trace import Job
from closeknit.models.words import counted, roughly
from closeknit.planning.replay.assumptions import node_gpus
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.recorded import AS_IT_HAPPENED, has_node_lists, has_starts
from closeknit.planning.replay.simulation import SOLVER, Conditions, ReplayResult, Simulation

_COMPARED = {
    "gpu_weighted_wait_hours": "gpuWeightedWaitHours",
    "mean_wait_hours": "meanWaitHours",
    "longest_large_wait_hours": "longestLargeWaitHours",
    "mean_jct_hours": "meanJctHours",
    "gpu_hours": "gpuHours",
    "excess_hops": "excessHops",
}
_NEED_NODES = ("gpu_hours", "excess_hops")


@checked
def past_savings(
    round: Round,
    trace: Trace,
    *,
    placer: str | None = None,
    effort: int | None = None,
    progress: Progress | None = None,
) -> PastSavings:
    """The `trace` must have the jobs' starts. `placer` models today's scheduler: by default, Slurm."""
    model, jobs = placer or "slurm", premises.jobs_of(trace, round)
    if model not in BASELINES:
        raise InputError(
            unknown("model of a scheduler", model, BASELINES, "models"), ("placer",), code="unknownName"
        )
    if not jobs or not has_starts(jobs):
        cause = (
            "does not say when each job started. Give sacct the field Start, or a plain trace a column start."
        )
        raise InputError(cause, ("trace",))
    names = {node.name for node in round.nodes}
    cluster = round.with_nodes(names, unschedulable=False, down=False).replace(maintenance=())
    if not (gpus := sum(node_gpus(cluster))):
        raise InputError("the cluster has no GPU. A fabric needs a second file, with its machines.")
    cluster = with_options(cluster.replace(options=tuned(cluster.options)), effort=effort)
    simulation, has_nodes = Simulation(cluster, jobs, Conditions()), has_node_lists(jobs)
    results = [
        simulation.run(name, progress or (lambda *_: None)) for name in (AS_IT_HAPPENED, model, SOLVER)
    ]
    happened, modelled, solved = map(_run, results)
    happened = happened if has_nodes else happened.replace(excess_hops=None)
    savings = [_saving(field, happened, modelled, solved, has_nodes) for field in _COMPARED]
    return PastSavings(
        summary=_summary(happened, modelled, solved, {one.figure: one for one in savings}),
        assumptions=tuple(_assumptions(cluster, jobs, results, has_nodes)),
        jobs=len(jobs),
        gpus=gpus,
        load=simulation.steady.asked / gpus if simulation.steady else None,
        runs=(happened, modelled, solved),
        savings=tuple(savings),
    )


def _run(result: ReplayResult) -> PastRun:
    figures = result.figures
    return PastRun(
        name=figures.placer,
        finished_jobs=figures.finished_jobs,
        mean_wait_hours=figures.avg_wait_hours,
        gpu_weighted_wait_hours=figures.gpu_weighted_wait_hours,
        longest_large_wait_hours=figures.longest_large_wait_hours,
        mean_jct_hours=figures.avg_jct_hours,
        gpu_hours=round(sum(one.gpu_seconds for one in result.records) / HOUR, 1),
        utilization=figures.utilization,
        excess_hops=figures.excess_hops,
    )


def _saving(field: str, happened: PastRun, modelled: PastRun, solved: PastRun, has_nodes: bool) -> Saving:
    saved, error = getattr(modelled, field) - getattr(solved, field), None
    if has_nodes or field not in _NEED_NODES:
        error = getattr(modelled, field) - getattr(happened, field)
    trusted = error is not None and abs(saved) > abs(error)
    return Saving(figure=_COMPARED[field], saved=saved, model_error=error, trusted=trusted)


def _summary(happened: PastRun, modelled: PastRun, solved: PastRun, savings: dict[str, Saving]) -> str:
    was, model, would = (roughly(HOUR * run.gpu_weighted_wait_hours) for run in (happened, modelled, solved))
    wait, held = savings["gpuWeightedWaitHours"], savings["gpuHours"]
    name = "the model of Slurm" if modelled.name == "slurm" else f"the {modelled.name} model"
    hours = f"{'saved' if held.saved >= 0 else 'cost'} {abs(held.saved):,.0f} GPU-hours"
    share = f" ({abs(held.saved) / modelled.gpu_hours:.1%})" if modelled.gpu_hours else ""
    change = (
        f"left the GPU-weighted wait at {model}"
        if would == model
        else f"taken the GPU-weighted wait from {model} to {would}"
    )
    if would == model:
        trust = f"As it happened the wait was {was}."
    else:
        verdict = (
            "less than that change"
            if wait.trusted
            else "at least as much as that change, so do not rely on it"
        )
        error = roughly(HOUR * abs(wait.model_error or 0))
        trust = f"As it happened the wait was {was}: the model is off by {error}, {verdict}."
    if held.model_error is None:
        check = "Without node lists, the GPU-hours cannot be checked."
    else:
        check = f"In GPU-hours it is off by {abs(held.model_error):,.0f}."
    return f"Against {name}, closeknit would have {hours}{share} and {change}. {trust} {check}"


def _assumptions(
    cluster: Round, jobs: Sequence[Job], results: Sequence[ReplayResult], has_nodes: bool
) -> Iterator[str]:
    yield "The replays start empty, with every node in service. Each job arrives as it became eligible."
    if any(job.asks.movable or job.asks.preemptible for job in jobs):
        yield "Jobs are moved or preempted only where the trace allows it."
    else:
        yield "No job is moved or preempted. Both schedulers see the jobs' limits, and not their run times."
    yield "The model knows no fair share, QOS, partition or reservation. Its error includes these."
    recorded = (
        "A recorded run time is taken to include that."
        if has_nodes
        else "That is added to every recorded run time."
    )
    yield f"{premises.of_slowdown(cluster)} {recorded} The GPU-hours saved rest on this figure."
    yield "Load and GPUs held leave out the empty start and the tail."
    for result in results[1:]:
        if refused := result.figures.refused:
            first = f"such as {refused[0].job}: {refused[0].reason}"
            yield f"Under {result.figures.placer}, {counted(len(refused), 'job')} never ran, {first}."
