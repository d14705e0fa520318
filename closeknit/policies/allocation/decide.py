"""From a demand to the allocation model, and from a policy's shares to the answer."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

from closeknit.adapters.traces.throughputs import parse_throughputs, read_throughputs
from closeknit.models.arguments import checked
from closeknit.models.errors import InputError, quoted, under, unknown
from closeknit.models.throughputs import JobKind, Rates, Throughputs, reference_rate
from closeknit.policies.allocation.document import Allocation, Asking, Demand, Row, Served
from closeknit.policies.catalogue import find_policy
from closeknit.policies.cluster import checked_prices, of_counts
from closeknit.policies.jobs import ActiveJob, Entity, GpuPool
from closeknit.policies.model import Model, Shares, View
from closeknit.policies.policy import Policy


@checked
def allocate(demand: Demand | Mapping[str, Any], throughputs_file: str | Path | None = None) -> Allocation:
    """One policy's share of each type of GPU for each job. The file stands in for its `throughputs`."""
    demand = demand if isinstance(demand, Demand) else Demand.parse(dict(demand))
    table = _table(demand) if throughputs_file is None else read_throughputs(throughputs_file)
    policy, pool = find_policy(demand.policy), _pool(demand, table)
    jobs = []
    for position, (name, asking) in enumerate(zip(demand.names, demand.jobs, strict=True)):
        with under("jobs", position):
            jobs.append(_job(name, asking, table, pool, policy, demand.policy))
    model = Model(pool, jobs, policy.view, random=Random(demand.seed))
    model.notes += _unused(demand, model, policy)
    return _answer(demand.policy, model, policy.decide(model))


def _table(demand: Demand) -> Throughputs:
    with under("throughputs"):
        return Throughputs({}) if demand.throughputs is None else parse_throughputs(demand.throughputs)


def _pool(demand: Demand, table: Throughputs) -> GpuPool:
    known = dict.fromkeys([*table.gpu_types, *(name for job in demand.jobs for name in job.throughput or ())])
    gpus = of_counts({name: count for name, count in demand.cluster.items() if count}, list(known)).gpus
    entities = {name: Entity(team.weight, team.policy) for name, team in demand.entities.items()}
    return GpuPool(gpus, checked_prices(demand.prices, gpus) if demand.prices else {}, table.paired, entities)


def _job(
    name: str, asking: Asking, table: Throughputs, pool: GpuPool, policy: Policy, policy_name: str
) -> ActiveJob:
    left = asking.steps_left or asking.steps
    if left is None and (policy.reads_steps or asking.deadline is not None or asking.slo):
        by = policy_name if policy.reads_steps else "a deadline"
        raise InputError(f"is required by {by}", ("steps",), code="missingField")
    job = ActiveJob(
        *(name, _rates(asking, table), asking.gpus, asking.steps or left or 1, left or 1, -asking.age),
        *(asking.weight, asking.deadline, asking.type, asking.entity),
    )
    if fault := pool.obstacle(job) or policy.obstacle(job, policy_name):
        raise InputError(fault)
    if asking.slo and asking.deadline is None:
        job.deadline = job.arrival + asking.slo * job.steps / reference_rate(job.rates)
    return job


def _rates(asking: Asking, table: Throughputs) -> Rates:
    if asking.throughput is not None:
        return asking.throughput
    if asking.type is None or not table.solo:
        raise InputError("needs a throughput, or a type and a table of throughputs")
    if (kind := JobKind(asking.type, asking.gpus)) in table.solo:
        return table.solo[kind]
    types = dict.fromkeys(kind.job_type for kind in table.solo)
    if asking.type in types:
        raise InputError(f"job type {quoted(asking.type)} has no throughput at this size", ("gpus",))
    raise InputError(unknown("job type", asking.type, types), ("type",), code="unknownName")


def _unused(demand: Demand, model: Model, policy: Policy) -> list[str]:
    notes = policy.overlooks(model.jobs, demand.policy)
    if not policy.built_in and any(job.steps is None and job.steps_left is None for job in demand.jobs):
        notes.append(f"{demand.policy} sees a job that states no steps as one step long")
    if model.view is View.PACKED and not (model.pool.paired and any(job.job_type for job in model.jobs)):
        notes.append("no job has a type with rates in pairs, so none is packed")
    idle = (name for name in model.types if not any(job.rates.get(name) for job in model.jobs))
    return notes + [f"no job has a throughput on {name}" for name in idle if model.jobs]


def _answer(name: str, model: Model, shares: Shares) -> Allocation:
    rows: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    times, used = Counter[int](), dict.fromkeys(model.types, 0.0)
    for (row, column), share in sorted(shares.items()):
        rows[tuple(model.jobs[job].name for job in row)][model.types[column]] = share
        used[model.types[column]] += share * model.jobs[row[0]].gpus
        times.update(dict.fromkeys(row, share))
    served = []
    if model.jobs:
        true, seen = model.throughputs(shares, true=True), model.throughputs(shares) / model.mean_rates
        served = [
            Served(name=job.name, time=min(1, times[at]), throughput=true[at], normalized_throughput=seen[at])
            for at, job in enumerate(model.jobs)
        ]
    return Allocation(
        policy=name,
        objective=model.objective,
        allocation=tuple(Row(jobs=jobs, shares=by_type) for jobs, by_type in rows.items()),
        jobs=tuple(served),
        gpus_used={gpu_type: round(gpus, 5) for gpu_type, gpus in used.items()},
        warnings=tuple(model.notes),
    )
