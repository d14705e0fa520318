"""The running jobs as gangs of a round, in as few gangs as say the same."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import starmap

from closeknit.models import Gang, Pod, Role
from closeknit.planning.replay.expected_ends import ExpectedEnds
from closeknit.planning.timeline.engine import Replay
from closeknit.state.cluster.tree import amounts


class RunningJobs:
    """A solve reads every gang. So the one-pod jobs of a node that nothing will evict are shown as one,
    with the times of the last to end.
    """

    def __init__(self, replay: Replay, ends: ExpectedEnds) -> None:
        self._replay, self._ends = replay, ends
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

    def gangs(self) -> Iterator[Gang]:
        for group, members in self._groups.items():
            first = next(iter(members.values()))
            if first.movable or first.preemptible or len(members) == 1:
                yield from starmap(self._timed, members.items())
                continue
            if group not in self._merged:
                self._merged[group] = _merged(list(members.values()))
            last = (
                next(iter(members)) if self._ends.history is None else max(members, key=self._ends.remaining)
            )
            yield self._timed(last, self._merged[group])

    def _timed(self, job: int, gang: Gang) -> Gang:
        age = self._ends.age(job)
        unsaved = self._replay.restarts.lost(age) if gang.preemptible else None
        return gang.replace(duration=self._replay.time_left(job), ran_for=age, since_checkpoint=unsaved)


def _merged(gangs: list[Gang]) -> Gang:
    """One pod holds all their whole GPUs and resources, and one more holds each GPU that they share."""
    fixed = gangs[0]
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
