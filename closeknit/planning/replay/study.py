"""From what a user states to the replays that it asks for. Every fault is found before the first of them."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path, PurePath

from closeknit import defaults
from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import InputWarning, warn
from closeknit.adapters.read import read
from closeknit.adapters.traces.faults import faults_from
from closeknit.adapters.traces.read import dated_trace
from closeknit.models import NODE, ClusterSpares, InputError, Round
from closeknit.models.arguments import check_fields
from closeknit.models.defaults import tuned, with_options
from closeknit.models.errors import code_of, quoted, require_known, unknown
from closeknit.models.slowdown import Slowdown, named_levels, parse_slowdown
from closeknit.models.trace import MAX_JOBS, Job
from closeknit.models.units import parse_duration, parse_share
from closeknit.models.words import counted
from closeknit.placers import Placer
from closeknit.planning.replay.assumptions import (
    at_load,
    node_gpus,
    offered_gpus,
    with_estimates,
    with_movable,
)
from closeknit.planning.replay.own.naming import named_placers
from closeknit.planning.replay.recorded import has_starts
from closeknit.planning.replay.simulation import PLACERS, Conditions
from closeknit.planning.replay.sweep import PlacerSweep, ReplayInputs
from closeknit.planning.replay.synthetic import MIXES, synthesise
from closeknit.planning.sweep.axes import check_size, listed, seeds, split
from closeknit.planning.timeline.outages import FailureRate
from closeknit.planning.timeline.state import RestartCosts

Span = str | float
"""Seconds, or such as `90s` or `2h`."""
ClusterFiles = str | Path | Round | Sequence[str | Path]

_LEAST_LOAD = 0.001
_CHOICES = {"estimates": ("exact", "wrong", "none"), "movable": ("all", "none")}
_SPANS_OF_THE_SOLVER = ("patience", "starvation_after", "min_runtime", "restart_hold")


@dataclass(frozen=True, kw_only=True)
class PlacerStudy:
    """One replay for each placer, load and seed. The fields are the flags of `simulate`."""

    cluster: ClusterFiles
    levels: str | Sequence[str] | None = None
    trace: str | Path | None = None
    synthetic: str | None = None
    jobs: int | None = None
    load: str | float | Iterable[str | float] | None = None
    seed: str | int | Iterable[str | int] | None = None
    placer: str | Placer | Sequence[str | Placer] | Mapping[str, str | Placer] | None = None
    estimates: str | None = None
    movable: str | None = None
    slowdown: str | float | Mapping[str, str | float] | None = None
    actual_slowdown: str | float | Mapping[str, str | float] | None = None
    checkpoint_time: Span | None = None
    startup_time: Span | None = None
    checkpoint_every: Span | None = None
    fail_every: Span | None = None
    repair_time: Span | None = None
    faults: str | Path | None = None
    restart_hold: Span | None = None
    spares: str | int | Sequence[str | int] | None = None
    patience: Span | None = None
    starvation_after: Span | None = None
    min_runtime: Span | None = None
    move_budget: int | None = None
    effort: int | None = None


def sweep_of(study: PlacerStudy) -> PlacerSweep:
    _check(study)
    placers = None if study.placer is None else named_placers(study.placer, PLACERS)
    if placers == {}:
        raise InputError("names no placer", ("placer",))
    cluster = _cluster(study)
    conditions, loads = _conditions(study, cluster), _loads(study)
    drawn = seeds(() if study.seed is None else study.seed) or [cluster.options.seed]
    traced, first_date = _trace(study, cluster, is_scaled=any(loads))
    is_recorded = bool(traced) and not any(loads) and has_starts(traced)
    usual = defaults.PLACERS_BESIDE_A_RECORD if is_recorded else defaults.PLACERS
    placers = placers or named_placers(usual, PLACERS)
    check_size(len(placers) * len(loads) * len(drawn))
    clusters = [cluster.with_options(seed=seed) for seed in drawn]
    seeded = list(zip(clusters, _with_faults(study, conditions, clusters, first_date), strict=True))
    inputs = [
        ReplayInputs(own, _jobs(study, own, traced, load), faulty, load)
        for load, (own, faulty) in product(loads, seeded)
    ]
    trace = None if study.trace is None else PurePath(study.trace).name
    return PlacerSweep(inputs, placers, is_recorded, trace, study.synthetic)


def _check(study: PlacerStudy) -> None:
    check_fields(study)
    for field, choices in _CHOICES.items():
        if (stated := getattr(study, field)) not in (None, *choices):
            raise InputError(f"must be one of {', '.join(choices)}, not {quoted(stated)}", (field,))
    if study.jobs is not None and not 1 <= study.jobs <= MAX_JOBS:
        raise InputError(f"must be from 1 to {MAX_JOBS:,}, not {study.jobs}", ("jobs",))
    if study.synthetic is not None and study.synthetic not in MIXES:
        raise InputError(unknown("mix", study.synthetic, MIXES, "mixes"), ("synthetic",), code="unknownName")
    paths = [] if isinstance(study.cluster, Round) else listed(study.cluster)
    if [*paths, study.trace, study.faults].count(files.STDIN) > 1:
        raise InputError("standard input (-) can be read only once")


@contextmanager
def _reading(field: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error), (field,), code=code_of(error)) from None


def _seconds(study: PlacerStudy, field: str) -> float | None:
    with _reading(field):
        return None if (stated := getattr(study, field)) is None else parse_duration(str(stated))


def _slowdown(study: PlacerStudy, field: str, cluster: Round) -> Slowdown | None:
    with _reading(field):
        slowdown = None if (stated := getattr(study, field)) is None else parse_slowdown(stated)
    for level in named_levels(slowdown):
        require_known("level", level, (*cluster.levels, NODE), (field,))
    return slowdown


def _cluster(study: PlacerStudy) -> Round:
    """What the study states goes before the cluster's own options, and those before the tuned ones."""
    if not isinstance(round := study.cluster, Round):
        round = read(*listed(study.cluster), levels=study.levels)
    elif study.levels is not None:
        raise InputError("is for files, and the cluster is a Round already", ("levels",))
    if not sum(node_gpus(round)):
        advice = "A fabric needs a second file, with machines and a defaultMachine."
        raise InputError(f"has no GPU that takes pods. {advice}", ("cluster",))
    if round.gangs:
        warn(f"a replay starts on the empty cluster, without its {counted(len(round.gangs), 'gang')}")
    with _reading("spares"):
        stated = () if study.spares is None else listed(study.spares)
        spares = tuple(ClusterSpares.spelled(str(one)) for one in stated)
    for one in spares:
        require_known("level", one.level, (*round.levels, *round.side_levels), ("spares",))
    return with_options(
        round.replace(options=tuned(round.options), spares=spares or round.spares),
        **{field: _seconds(study, field) for field in _SPANS_OF_THE_SOLVER},
        move_budget=None if study.move_budget is None else int(study.move_budget),
        effort=None if study.effort is None else int(study.effort),
        slowdown=_slowdown(study, "slowdown", round),
    )


def _conditions(study: PlacerStudy, cluster: Round) -> Conditions:
    def seconds(field: str, default: float) -> float:
        return default if (stated := _seconds(study, field)) is None else stated

    restarts = RestartCosts(
        _seconds(study, "checkpoint_time"),
        seconds("startup_time", defaults.STARTUP_TIME),
        seconds("checkpoint_every", defaults.CHECKPOINT_EVERY),
    )
    failures = FailureRate(_seconds(study, "fail_every"), seconds("repair_time", defaults.REPAIR_TIME))
    return Conditions(restarts, failures, _slowdown(study, "actual_slowdown", cluster))


def _with_faults(
    study: PlacerStudy, conditions: Conditions, clusters: Sequence[Round], first_date: float | None
) -> list[Conditions]:
    """For each seed, which deals out the faults of another cluster."""
    if study.faults is None:
        return [conditions] * len(clusters)
    text = decode(*files.load(study.faults))
    faults = [faults_from(text, clusters[0], first_date)]
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # they would only repeat
        faults += [faults_from(text, cluster, first_date) for cluster in clusters[1:]]
    return [replace(conditions, faults=own) for own in faults]


def _loads(study: PlacerStudy) -> Sequence[float | None]:
    """None leaves a trace's arrivals as they are."""
    with _reading("load"):
        stated = () if study.load is None else split(study.load)
        shares = list(dict.fromkeys(parse_share(one, _LEAST_LOAD, example=0.25) for one in stated))
    return shares or [None if study.synthetic is None else defaults.PLACER_LOAD]


def _trace(study: PlacerStudy, cluster: Round, is_scaled: bool) -> tuple[list[Job], float | None]:
    """With the date of the first job, if the trace gives dates."""
    if (study.trace is None) == (study.synthetic is None):
        raise InputError("give either --trace or --synthetic")
    if study.trace is None:
        return [], None
    jobs, first_date = dated_trace(decode(*files.load(study.trace)), cluster)
    if is_scaled and not offered_gpus(jobs[: study.jobs]):
        raise InputError("needs jobs that use GPUs, and arrive at different times", ("load",))
    return jobs[: study.jobs], first_date


def _jobs(study: PlacerStudy, cluster: Round, jobs: list[Job], load: float | None) -> list[Job]:
    seed = cluster.options.seed
    if load and study.synthetic:
        jobs = synthesise(cluster, MIXES[study.synthetic], study.jobs or defaults.PLACER_JOBS, load, seed)
    elif load:
        jobs = at_load(jobs, sum(node_gpus(cluster)), load)
    jobs = with_estimates(jobs, study.estimates, seed) if study.estimates else jobs
    return with_movable(jobs, study.movable == "all") if study.movable else jobs
