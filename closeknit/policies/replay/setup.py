"""All that one run depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from pydantic_core import to_json

from closeknit.defaults import ROUND
from closeknit.models.errors import InputError, quoted
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.throughputs import JobKind, Rates, Throughputs, reference_rate, type_of
from closeknit.models.trace import TrainingJob
from closeknit.models.words import counted
from closeknit.policies.catalogue import find_policy, is_built_in
from closeknit.policies.cluster import PolicyCluster
from closeknit.policies.jobs import ActiveJob, GpuPool
from closeknit.policies.policy import Policy
from closeknit.policies.replay.fingerprint import code_of
from closeknit.policies.replay.hosts import CountedGpus, Hosts, NumberedGpus

CODE = "policy's code"


@dataclass(frozen=True)
class Setup:
    policy_name: str
    source: Policy | str
    """A policy, or its name in the catalogue, by which another process finds it."""
    jobs: Sequence[TrainingJob]
    """In order of arrival."""
    throughputs: Throughputs
    cluster: PolicyCluster
    placer: str | None = None
    """For a cluster with nodes."""
    seed: int = 0
    prices: Mapping[str, float] = field(default_factory=dict)
    round: float = ROUND
    solve_every: float | None = None
    """By default the policy's own."""
    compatible: bool = False
    window: range | None = None
    """The jobs that are measured. The run ends with the last of them."""
    load: str | None = None
    """What the arrivals were scaled to."""
    file: str | None = None
    """The trace, for messages."""

    @property
    def policy(self) -> Policy:
        return self.source if isinstance(self.source, Policy) else find_policy(self.source)

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.source, str) and is_built_in(self.source)

    def fingerprints(self) -> dict[str, str]:
        """A fingerprint of each thing that decides how the run goes. Checkpoints hold these."""
        rates, cluster = self.throughputs, self.cluster
        tables = (rates.solo, rates.spread, *(rates.paired[kind] for kind in sorted(rates.paired)))
        solve_every = self.policy.solve_every if self.solve_every is None else self.solve_every
        parts = {
            "policy": self.source if isinstance(self.source, str) else self.policy_name,
            "trace": [(j.name, j.kind, j.steps, j.arrival, j.weight, j.slo, _stated(j)) for j in self.jobs],
            "throughputs": [sorted(rates.paired), *map(_sorted_table, tables)],
            "cluster": (cluster.gpus, cluster.nodes and cluster.nodes.model_dump(exclude_defaults=True)),
            "placer": self.placer,
            "seed": self.seed,
            "prices": sorted(self.prices.items()),
            "rounds": (float(self.round), float(solve_every)),
            "compatibility": self.compatible,
        }
        if isinstance(self.source, str) and not self.is_built_in:
            parts[CODE] = code_of(self.source)
        return {name: sha256(to_json(part)).hexdigest()[:16] for name, part in parts.items()}

    def pool(self) -> GpuPool:
        return GpuPool(self.cluster.gpus, self.prices, self.throughputs.paired)

    def bound(self) -> tuple[list[ActiveJob], Hosts]:
        """The jobs as a policy sees them, named by position, and where they run. Each is known to fit."""
        pool, policy, cluster, nodes = self.pool(), self.policy, self.cluster, None
        if cluster.nodes and self.placer:
            from closeknit.policies.replay.nodes import NodeHosts

            nodes = NodeHosts(cluster.nodes, cluster.models, self.placer, self.jobs)
        jobs = []
        for position, listed in enumerate(self.jobs):
            job = self._job(str(position), listed)
            fault = pool.obstacle(job) or policy.obstacle(job, self.policy_name) or _too_long(job, pool)
            if nodes and not fault:
                suitable = (name for name in pool.gpus if pool.suits(job, name))
                job.rates = {name: job.rates[name] for name in suitable if nodes.fits(position, name)}
                fault = None if job.rates else f"fits nowhere under {self.placer}, even on the empty cluster"
            if fault:
                raise self._error(listed, fault)
            jobs.append(job)
        return jobs, nodes or (NumberedGpus() if len({job.gpus for job in jobs}) > 1 else CountedGpus())

    def _job(self, name: str, listed: TrainingJob) -> ActiveJob:
        kind, rates = listed.kind, rates_of(listed, self.throughputs, self.cluster)
        if not any(rates.values()):
            what = f"job type {quoted(kind.job_type)} has no throughput on {counted(kind.gpus, 'GPU')}"
            raise self._error(listed, "accepts none of the cluster's GPU models" if listed.asks else what)
        steps, job_type = listed.steps, kind.job_type or None
        due = listed.slo and listed.slo * steps / reference_rate(rates)
        return ActiveJob(name, rates, kind.gpus, steps, steps, listed.arrival, listed.weight, due, job_type)

    def _error(self, job: TrainingJob, cause: str) -> InputError:
        return InputError(cause, (f"job {job.name}",), self.file, job.line)


def rates_of(job: TrainingJob, throughputs: Throughputs, cluster: PolicyCluster) -> Rates:
    if job.asks is None:
        return throughputs.solo.get(job.kind, {})
    types = list(cluster.gpus)
    return dict.fromkeys([type_of(model, types) for model in job.asks.roles[0].gpu_models] or types, 1.0)


def _too_long(job: ActiveJob, pool: GpuPool) -> str | None:
    slow = (at for at in pool.gpus if pool.suits(job, at) and job.steps > MAX_SECONDS * job.rates[at])
    return next((f"would run for more than the limit of ten years on {at}" for at in slow), None)


def _sorted_table(table: Mapping[JobKind, Rates]) -> object:
    return sorted((kind, sorted(by_type.items())) for kind, by_type in table.items())


def _stated(job: TrainingJob) -> object:
    return job.asks and job.asks.model_dump(exclude_defaults=True)
