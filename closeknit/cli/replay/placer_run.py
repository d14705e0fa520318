"""What `simulate` does with its flags under placers. It is imported only when the command runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from closeknit import defaults
from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.files import save
from closeknit.adapters.traces.faults import read_faults
from closeknit.adapters.traces.read import dated_trace
from closeknit.cli import flags, progress, streams
from closeknit.cli.flags import TableOrJson
from closeknit.cli.loading import load_round
from closeknit.models import NODE, ClusterSpares, InputError, Round
from closeknit.models.defaults import tuned, with_options
from closeknit.models.errors import require_known, unknown
from closeknit.models.slowdown import Slowdown, named_levels
from closeknit.models.trace import Job
from closeknit.models.units import parse_share
from closeknit.models.words import counted, some
from closeknit.planning.replay.assumptions import at_load, node_gpus, offered_gpus
from closeknit.planning.replay.recorded import AS_IT_HAPPENED, has_starts
from closeknit.planning.replay.simulation import PLACERS, Conditions, PlacerComparison, Simulation
from closeknit.planning.replay.synthetic import MIXES, synthesise
from closeknit.planning.timeline.outages import FailureRate
from closeknit.planning.timeline.state import RestartCosts
from closeknit.report.content.placers import Workload, account_of
from closeknit.report.content.recorded import with_recorded

_LEAST_LOAD = 0.001


def placers(lists: Sequence[str]) -> list[str]:
    names = [name.strip() for text in lists for name in text.split(",")]
    for name in names:
        if name not in (*PLACERS, "all"):
            raise InputError(unknown("placer", name, PLACERS), ("--placer",))
    return list(dict.fromkeys(one for name in names for one in (PLACERS if name == "all" else [name])))


def cluster(files: Sequence[str], levels: str | None, options: Mapping[str, float | None]) -> Round:
    """A flag goes before the files' options, and those before the tuned ones."""
    round = load_round(files, levels)
    if not sum(node_gpus(round)):
        advice = "A fabric needs a second file, with machines and a defaultMachine."
        raise InputError(f"has no GPU that takes pods. {advice}", ("--cluster",))
    if round.gangs:
        streams.warn(f"a replay starts on the empty cluster, without its {counted(len(round.gangs), 'gang')}")
    return with_options(round.replace(options=tuned(round.options)), **options)


def with_spares(round: Round, spares: tuple[ClusterSpares, ...]) -> Round:
    for one in spares:
        require_known("level", one.level, (*round.levels, *round.side_levels), ("--spares",))
    return round.replace(spares=spares or round.spares)


def with_faults(
    conditions: Conditions, round: Round, file: str | None, first_date: float | None
) -> Conditions:
    return conditions if file is None else replace(conditions, faults=read_faults(file, round, first_date))


def conditions(round: Round, actual: str | None, times: Mapping[str, float]) -> Conditions:
    restarts = RestartCosts(
        times.get("checkpoint_time"),
        times.get("startup_time", defaults.STARTUP_TIME),
        times.get("checkpoint_every", defaults.CHECKPOINT_EVERY),
    )
    failures = FailureRate(times.get("fail_every"), times.get("repair_time", defaults.REPAIR_TIME))
    lost = None if actual is None else slowdown(round, "--actual-slowdown", actual)
    return Conditions(restarts, failures, lost)


def jobs(
    round: Round, trace: str | None, mix: str | None, count: int | None, load: str | None
) -> tuple[list[Job], float | None]:
    """With the date of the first, if the trace gives dates."""
    share = None if load is None else _load_share(load)
    if trace is None and mix is not None:
        if mix not in MIXES:
            raise InputError(unknown("mix", mix, MIXES, "mixes"), ("--synthetic",))
        count = count or defaults.PLACER_JOBS
        return synthesise(round, MIXES[mix], count, share or defaults.PLACER_LOAD, round.options.seed), None
    if trace is None or mix is not None:
        raise InputError("give either --trace or --synthetic")
    listed, first_date = dated_trace(decode(*files.load(trace)), round)
    listed = listed[:count]
    if share and not offered_gpus(listed):
        raise InputError("needs jobs that use GPUs, and arrive at different times", ("--load",))
    return at_load(listed, sum(node_gpus(round)), share) if share else listed, first_date


def slowdown(round: Round, flag: str, text: str) -> Slowdown | None:
    stated = flags.slowdown(flag, text)
    for level in named_levels(stated):
        require_known("level", level, (*round.levels, NODE), (flag,))
    return stated


def _load_share(text: str) -> float:
    try:
        return parse_share(text, _LEAST_LOAD, example=0.25)
    except ValueError as error:
        raise InputError(str(error), ("--load",)) from None


def compare(
    round: Round,
    workload: Workload,
    conditions: Conditions,
    placers: list[str],
    output: TableOrJson,
    everything: bool,
    report: Path | None,
) -> None:
    simulation = Simulation(round, workload.jobs, conditions)
    with progress.bar() as show:
        outcomes = [simulation.run(name, show) for name in placers]
        happened = simulation.run(AS_IT_HAPPENED, show) if has_starts(workload.jobs) else None
    runs = [outcome.figures for outcome in outcomes]
    streams.warn(*dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings))
    account = account_of(outcomes, round, workload, conditions, simulation.steady)
    account = with_recorded(account, happened, workload.jobs) if happened else account
    if report:
        from closeknit.report.html.replays import replay_page

        save(report, replay_page(account).encode())
    if output == "json":
        if refused := list(dict.fromkeys(refusal.job for run in runs for refusal in run.refused)):
            streams.warn(f"{counted(len(refused), 'job')} never finished: {some(refused)}")
        recorded = happened.figures if happened else None
        comparison = PlacerComparison(**dict(runs[0]), compared=tuple(runs[1:]), as_it_happened=recorded)
        streams.emit(comparison.model_dump_json(indent=2) + "\n")
        return

    from closeknit.report.terminal.replay import replay_view

    streams.show(replay_view(account, everything))
