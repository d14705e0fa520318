"""From what a user states to the runs that it asks for. Every fault is found before the first run."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from closeknit import defaults
from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import InputWarning, Text
from closeknit.adapters.traces import gavel
from closeknit.adapters.traces.counts import parse_counts, parse_prices
from closeknit.adapters.traces.throughputs import read_throughputs
from closeknit.models import InputError, Round
from closeknit.models.arguments import check_fields
from closeknit.models.errors import unknown
from closeknit.models.throughputs import UNNAMED, Throughputs
from closeknit.models.trace import MAX_JOBS, TrainingJob
from closeknit.models.words import counted
from closeknit.planning.replay.simulation import PLACERS, SOLVER
from closeknit.planning.sweep.axes import at_field, check_size, listed
from closeknit.policies.catalogue import policy_names
from closeknit.policies.cluster import PolicyCluster, checked_prices, cluster_from, in_servers, of_round
from closeknit.policies.jobs import GpuPool
from closeknit.policies.policy import Policy
from closeknit.policies.replay import synthetic, workload
from closeknit.policies.replay.setup import Setup

_LOAD = "80%"


@dataclass(frozen=True, kw_only=True)
class Study:
    """One run for each policy, placer, load and seed. The fields are the flags of `simulate --policy`."""

    policy: str | Sequence[str] | Mapping[str, Policy | str] = defaults.REPLAY_POLICY
    cluster: str | Path | Round | Sequence[str | Path] = synthetic.CLUSTER
    trace: str | Path | None = None
    throughputs_file: str | Path | None = None
    synthetic: str | None = None
    jobs: int | None = None
    load: str | float | Sequence[str | float] = ()
    seed: int | Sequence[int] = (0,)
    placer: str | Sequence[str] = ()
    num_gpus_per_server: str | int | None = None
    effort: int | None = None
    prices: str | None = None
    slo: float | None = None
    time_per_iteration: float = defaults.ROUND
    solve_every: float | None = None
    window_start: int | None = None
    window_end: int | None = None
    gavel_compatible: bool = False


@dataclass(frozen=True)
class Runs:
    setups: list[Setup]
    synthetic: tuple[str, ...]
    """The inputs that are made up."""


def runs_of(study: Study) -> Runs:
    check_fields(study)
    _check_ranges(study)
    text = None if study.trace is None else decode(*files.load(study.trace))
    timed = text is not None and not gavel.recognises(text)
    table = Throughputs({}) if timed else _table(study, text)
    cluster = _cluster(study, table)
    if timed and text:
        traced = workload.in_seconds(text, cluster)
        if study.throughputs_file:
            raise InputError("is for Gavel's traces, and this one has no job types", ("throughputs_file",))
    else:
        traced = workload.in_steps(text) if text else []
    seeds, loads = listed(study.seed) or [0], [str(load) for load in listed(study.load)]
    loads = loads or ([] if text else [_LOAD])
    policies, placers, prices = _policies(study), _placers(study, cluster), _prices(study, cluster)
    check_size(len(policies) * len(placers) * max(1, len(loads)) * len(seeds))
    setups: list[Setup] = []
    for load, seed in product(list[str | None](loads) or [None], seeds):
        jobs = traced[: study.jobs] if traced else _made_up(study, table, cluster, seed)
        if study.slo:
            jobs = [replace(job, slo=job.slo or float(study.slo)) for job in jobs]
        with at_field("load"):
            jobs = jobs if load is None else workload.at_load(jobs, load, table, cluster)
        shared = Setup(
            *("", "", jobs, table, cluster, placers[0], seed, prices),
            round=study.time_per_iteration,
            solve_every=study.solve_every,
            compatible=study.gavel_compatible,
            window=_window(study, len(jobs)),
            load=load,
            file=text.file if text else "the synthetic trace",
        )
        own = [
            replace(shared, policy_name=name, source=source, placer=placer)
            for (name, source), placer in product(policies.items(), placers)
        ]
        if study.policy in ("all", ["all"], ("all",)) and any(job.kind.gpus > 1 for job in jobs):
            own = [setup for setup in own if not setup.policy.single_gpu]
        if not (text and setups):
            max(own, key=lambda setup: setup.policy.single_gpu).bound()
        setups += own
    made_up = {"trace": text is None, "throughputs": table is synthetic.throughputs()}
    return Runs(setups, tuple(name for name, is_so in made_up.items() if is_so))


def _check_ranges(study: Study) -> None:
    ranges = {
        "jobs": (1, MAX_JOBS),
        "effort": (0, 2**62),
        "slo": (0.001, 1e9),
        "time_per_iteration": (1, 30 * 86_400),
        "solve_every": (0, 30 * 86_400),
    }
    for name, (least, most) in ranges.items():
        if (value := getattr(study, name)) is not None and not least <= value <= most:
            raise InputError(f"must be from {least:,} to {most:,.0f}, not {value:g}", (name,))
    if study.trace is not None and study.synthetic is not None:
        raise InputError("stands in for a trace, and there is one", ("synthetic",))


def _table(study: Study, text: Text | None) -> Throughputs:
    if study.throughputs_file is not None:
        return read_throughputs(study.throughputs_file)
    made_up = synthetic.throughputs()
    if not text:
        return made_up
    first = gavel.read(text)[0]
    near = read_throughputs(path) if (path := workload.table_near(study.trace)) else None
    for table in filter(None, (near, made_up)):
        if any(kind.job_type == first.kind.job_type for kind in table.solo):
            return table
    if near:
        return near
    cause = f"is needed for this trace: there is no {workload.GAVELS_TABLE} here or beside it"
    raise InputError(cause, ("throughputs_file",))


def _cluster(study: Study, table: Throughputs) -> PolicyCluster:
    known, stated = table.gpu_types, study.cluster
    with at_field("cluster"):
        if isinstance(stated, Round):
            cluster = of_round(stated, known, "cluster")
        else:
            cluster = cluster_from([str(path) for path in listed(stated)], known)
    for gpu_type in cluster.gpus if known else ():
        if gpu_type not in known:
            cause = unknown("GPU type", gpu_type, known).replace("no", "the throughputs have no", 1)
            hint = " State a model for the cluster's GPUs." if gpu_type == UNNAMED else ""
            raise InputError(cause + hint, ("cluster",))
    with at_field("num_gpus_per_server"):
        cluster = _in_servers(study, cluster, known)
    if cluster.nodes is None:
        return cluster
    efforts = (study.effort, cluster.nodes.options.effort, defaults.REPLAY_EFFORT)
    options = cluster.nodes.options.replace(effort=next(e for e in efforts if e is not None))
    return replace(cluster, nodes=cluster.nodes.replace(options=options))


def _in_servers(study: Study, cluster: PolicyCluster, known: Sequence[str]) -> PolicyCluster:
    if study.num_gpus_per_server is None:
        return cluster
    if cluster.nodes:
        raise InputError("is for a cluster of counts. A file has its own nodes.")
    text = str(study.num_gpus_per_server)
    sizes = parse_counts(",".join(f"{name}={text}" for name in cluster.gpus) if text.isdigit() else text)
    if study.gavel_compatible:
        cause = "in Gavel a spread job is no slower, so the size of the servers changes nothing"
        warnings.warn(cause, InputWarning, stacklevel=1)
        return cluster
    return in_servers(cluster, sizes, known)


def _policies(study: Study) -> Mapping[str, Policy | str]:
    stated = study.policy
    if not isinstance(stated, Mapping):
        names = (one for name in listed(stated) for one in (policy_names() if name == "all" else [name]))
        stated = {name: name for name in names}
    if not stated:
        raise InputError("names no policy", ("policy",))
    return stated


def _placers(study: Study, cluster: PolicyCluster) -> Sequence[str | None]:
    names = [one for name in listed(study.placer) for one in (PLACERS if name == "all" else [name])]
    for name in names:
        if name not in PLACERS:
            hint = " A placer of your own is for the replay without a policy." * (":" in name)
            raise InputError(unknown("placer", name, PLACERS) + hint, ("placer",), code="unknownName")
    if cluster.nodes:
        return listed(names) or [SOLVER]
    if names or study.effort is not None:
        cause = "needs nodes: a cluster from a file, or a number of GPUs per server"
        raise InputError(cause, ("placer" if names else "effort",))
    return [None]


def _prices(study: Study, cluster: PolicyCluster) -> dict[str, float]:
    if study.prices is None:
        return {}
    with at_field("prices"):
        return checked_prices(parse_prices(study.prices), cluster.gpus)


def _made_up(study: Study, table: Throughputs, cluster: PolicyCluster, seed: int) -> list[TrainingJob]:
    mix, count = study.synthetic or "single", study.jobs or defaults.POLICY_JOBS
    with at_field("synthetic"):
        if mix not in synthetic.MIXES:
            raise InputError(unknown("mix", mix, synthetic.MIXES, "mixes of a policy"), code="unknownName")
        return synthetic.jobs(table, GpuPool(cluster.gpus), synthetic.MIXES[mix], count, seed)


def _window(study: Study, count: int) -> range | None:
    if study.window_start is None and study.window_end is None:
        return None
    start, end = study.window_start or 0, count if study.window_end is None else study.window_end
    if not 0 <= start < count:
        raise InputError(f"the trace's jobs are 0 to {count - 1}, not {start}", ("window_start",))
    if not start < end <= count:
        cause = f"must be above the start, and at most the trace's {counted(count, 'job')}, not {end}"
        raise InputError(cause, ("window_end",))
    return range(start, end)
