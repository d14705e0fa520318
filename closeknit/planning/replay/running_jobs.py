"""The running jobs as gangs of a round, in as few gangs as say the same."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from functools import lru_cache

from closeknit.models import Gang, Pod, Role
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.estimates import time_left
from closeknit.state.cluster.tree import amounts


class RunningJobs:
    """A solve reads every gang. So the one-pod jobs of a node that nothing will evict are shown as one."""

    def __init__(self, replay: Replay, min_runtime: float) -> None:
        self._replay, self._min_runtime = replay, min_runtime
        self._own: dict[int, Gang] = {}
        self._group_of: dict[int, Hashable] = {}
        self._groups: dict[Hashable, list[int]] = defaultdict(list)
        self._merged: dict[Hashable, Gang] = {}
        self._evictable: set[int] = set()
        self.milli_gpus = 0
        self._preemptible: Counter[tuple[int, str | None]] = Counter()
        """Thousandths of GPUs, by priority and queue."""
        self._preemptible_jobs: Counter[tuple[int, str | None]] = Counter()

    def add(self, job: int, pods: tuple[Pod, ...]) -> None:
        asks, estimate = self._replay.jobs[job].asks, self._replay.jobs[job].estimate
        self._own[job] = asks.replace(name=str(job), placement=pods)
        evictable = asks.movable or asks.preemptible
        alike = pods[0].node, asks.queue, asks.preemptible, evictable, estimate is None
        group = self._group_of[job] = alike if len(pods) == 1 else job
        self._groups[group].append(job)
        self._merged.pop(group, None)
        self._count(self._own[job], 1)
        if evictable:
            self._evictable.add(job)

    def remove(self, job: int) -> None:
        gang, group = self._own.pop(job), self._group_of.pop(job)
        self._groups[group].remove(job)
        self._merged.pop(group, None)
        if not self._groups[group]:
            del self._groups[group]
        self._count(gang, -1)
        self._evictable.discard(job)

    def outranked_by(self, asks: Gang) -> int:
        """The most thousandths of GPUs that may be preempted for such a gang."""
        return sum(self._preemptible[rank] for rank in self._below(asks)) if self._preemptible else 0

    def may_preempt(self, asks: Gang) -> bool:
        """Also jobs without GPUs."""
        return bool(self._below(asks))

    def _below(self, asks: Gang) -> list[tuple[int, str | None]]:
        ranks = (rank for rank, jobs in self._preemptible_jobs.items() if jobs)
        return [
            (priority, queue) for priority, queue in ranks if priority < asks.priority or queue != asks.queue
        ]

    def _seasoned_at(self, job: int) -> float:
        return self._replay.state.running[job].seated + self._min_runtime

    def gangs(self, timed: bool) -> list[Gang]:
        """Unless `timed`, none has a duration."""
        gangs, now = [], self._replay.state.now
        for group, jobs in self._groups.items():
            if jobs[0] in self._evictable:
                for job in jobs:
                    gang = self._own[job]
                    gang = gang if now >= self._seasoned_at(job) else gang.replace(ran_for=0)
                    gangs.append(self._timed(gang, [job]) if timed else gang)
                continue
            if group not in self._merged:
                self._merged[group] = _merged([self._own[job] for job in jobs])
            gangs.append(self._timed(self._merged[group], jobs) if timed else self._merged[group])
        return gangs

    def _count(self, gang: Gang, sign: int) -> None:
        gpus = sign * len(gang.placement) * gang.roles[0].milli_gpus
        self.milli_gpus += gpus
        if gang.preemptible:
            self._preemptible[gang.priority, gang.queue] += gpus
            self._preemptible_jobs[gang.priority, gang.queue] += sign

    def _timed(self, gang: Gang, jobs: list[int]) -> Gang:
        times = [left for job in jobs if (left := time_left(self._replay, job)) is not None]
        return gang.replace(duration=max(times)) if len(times) == len(jobs) else gang


def _merged(gangs: list[Gang]) -> Gang:
    """One pod holds all their whole GPUs and resources, and one more holds each GPU that they share."""
    fixed = gangs[0].replace(movable=False, ran_for=0)
    if len(gangs) == 1:
        return fixed
    whole: list[str] = []
    shares: Counter[str] = Counter()
    resources: Counter[str] = Counter()
    for gang in gangs:
        role, gpus = gang.roles[0], gang.placement[0].gpus
        resources.update(amounts(role.resources))
        if role.gpu_share:
            shares[gpus[0]] += role.milli_gpus
        else:
            whole += gpus
    held = [(_role("whole", len(whole), 0, tuple(resources.items())), whole)]
    held += [(_role(f"part of {gpu}", 1, share, ()), [gpu]) for gpu, share in shares.items()]
    node = fixed.placement[0].node
    pods = tuple(Pod(role=role.name, index=0, node=node, gpus=tuple(gpus)) for role, gpus in held)
    return fixed.replace(roles=tuple(role for role, _ in held), placement=pods)


@lru_cache(maxsize=4096)
def _role(name: str, gpus: int, share: int, resources: Iterable[tuple[str, int]]) -> Role:
    asked = {resource: amount / 1000 for resource, amount in resources}
    return Role(name=name, gpus=gpus, gpu_share=share / 1000 or None, resources=asked)
