"""The running jobs as gangs of a round, in as few gangs as say the same."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import lru_cache

from closeknit.models import Gang, Pod, Role
from closeknit.planning.timeline.engine import Replay
from closeknit.state.cluster.tree import amounts


class RunningJobs:
    """A solve reads every gang. So the one-pod jobs of a node that nothing will evict are shown as one."""

    def __init__(self, replay: Replay, min_runtime: float) -> None:
        self._replay, self._min_runtime = replay, min_runtime
        self._group_of: dict[int, Hashable] = {}
        self._groups: dict[Hashable, dict[int, Gang]] = defaultdict(dict)
        self._merged: dict[Hashable, Gang] = {}

    def add(self, job: int, pods: tuple[Pod, ...]) -> None:
        asks, estimate = self._replay.asks(job), self._replay.jobs[job].estimate
        alike = pods[0].node, asks.queue, asks.preemptible, asks.movable or asks.preemptible, estimate is None
        group = self._group_of[job] = alike if len(pods) == 1 else job
        self._groups[group][job] = asks.replace(name=str(job), placement=pods)
        self._merged.pop(group, None)

    def remove(self, job: int) -> None:
        group = self._group_of.pop(job)
        del self._groups[group][job]
        self._merged.pop(group, None)
        if not self._groups[group]:
            del self._groups[group]

    def gangs(self, timed: bool) -> Iterator[Gang]:
        """Unless `timed`, none has a duration."""
        state = self._replay.state
        for group, members in self._groups.items():
            first = next(iter(members.values()))
            if first.movable or first.preemptible:
                for job, gang in members.items():
                    young = state.now < state.running[job].seated + self._min_runtime
                    yield self._timed(gang.replace(ran_for=0) if young else gang, [job] if timed else ())
                continue
            if group not in self._merged:
                self._merged[group] = _merged(list(members.values()))
            yield self._timed(self._merged[group], members if timed else ())

    def _timed(self, gang: Gang, jobs: Collection[int]) -> Gang:
        times = [left for job in jobs if (left := self._replay.time_left(job)) is not None]
        return gang.replace(duration=max(times)) if jobs and len(times) == len(jobs) else gang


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
