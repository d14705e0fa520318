"""The turns of a round on real nodes, where a job that is spread runs slower."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from closeknit.models import Gang, Role, Round
from closeknit.models.trace import Job, TrainingJob
from closeknit.planning.timeline.slowdown import SlowdownModel
from closeknit.policies.cluster import TOLERATED
from closeknit.policies.replay.hosts import GpuLease, JobsByName, Leases
from closeknit.policies.replay.placers import Pods, placer
from closeknit.policies.rounds.history import Account

_REMEMBERED = 1024


class NodeHosts:
    """A *shape* is the gang that a job is on one GPU type. Alike jobs share it, and it goes by a number."""

    def __init__(
        self, nodes: Round, models: Mapping[str, tuple[str, ...]], name: str, jobs: Sequence[TrainingJob]
    ) -> None:
        self._place, self._slowdown = placer(name, nodes), SlowdownModel(nodes, 0)
        examples = {(job.kind.gpus, id(job.asks)): job for job in jobs}
        largest_first = sorted(examples, key=lambda key: -key[0])
        shapes = [(key, gpu_type) for key in largest_first for gpu_type in models]
        self._gangs = [_gang(examples[key], models[gpu_type]) for key, gpu_type in shapes]
        self._numbers = {shape: number for number, shape in enumerate(shapes)}
        self._unstated = {number for number, (key, _) in enumerate(shapes) if examples[key].asks is None}
        """The shapes whose pods are ours to choose, until they are chosen."""
        self._keys = [(job.kind.gpus, id(job.asks)) for job in jobs]
        # Rounds differ in who runs far more than in which shapes do.
        self._on_empty = lru_cache(_REMEMBERED)(self._placed_on_empty)

    def fits(self, job: int, gpu_type: str) -> bool:
        """Alone."""
        shape = self._numbers[self._keys[job], gpu_type]
        if shape in self._unstated and not self._on_empty((shape,))[0].pods:
            self._unstated.remove(shape)
            wider = (gang for gang in _in_wider_pods(self._gangs[shape]) if self._place([gang], ())[0])
            self._gangs[shape] = next(wider, self._gangs[shape])
            self._on_empty.cache_clear()
        return bool(self._on_empty((shape,))[0].pods)

    def place(self, turns: Sequence[Account], jobs: JobsByName, before: Leases) -> list[GpuLease]:
        """Rows keep their GPUs, unless placing all anew runs more GPUs or has fewer excess hops.

        A move is free in this model. Where it gains nothing, a real job would still rather keep its lease.
        """
        turns = sorted(turns, key=self._shape)
        kept = {
            turn.row: old for turn in turns if (old := before.get(turn.row)) and old.gpu_type == turn.gpu_type
        }
        movers = [turn for turn in turns if turn.row not in kept]
        if not kept:
            return self._anew(turns, before)
        leases = list(kept.values())
        if movers:
            staying = [(self._gangs[self._shape(t)], kept[t.row].pods) for t in turns if t.row in kept]
            placed = self._place([self._gangs[self._shape(turn)] for turn in movers], staying)
            leases += _granted(movers, map(self._lease, map(self._shape, movers), placed))
        if len(leases) == len(turns) and not any(lease.excess_hops for lease in leases):
            return leases

        def cost(some: list[GpuLease]) -> tuple[int, int]:
            return -sum(jobs[one.row[0]].gpus for one in some), sum(one.excess_hops for one in some)

        return min(leases, self._anew(turns, before), key=cost)

    def _anew(self, turns: Sequence[Account], before: Leases) -> list[GpuLease]:
        leases = _granted(turns, self._on_empty(tuple(map(self._shape, turns))))
        return [before[lease.row] if before.get(lease.row) == lease else lease for lease in leases]

    def _shape(self, turn: Account) -> int:
        return self._numbers[self._keys[int(turn.row[0])], turn.gpu_type]

    def _placed_on_empty(self, shapes: tuple[int, ...]) -> list[GpuLease]:
        return list(map(self._lease, shapes, self._place([self._gangs[shape] for shape in shapes], ())))

    def _lease(self, shape: int, pods: Pods) -> GpuLease:
        """For no row yet."""
        if len({pod.node for pod in pods}) < 2:
            return GpuLease((), "", pods=pods)
        placed = self._slowdown.seat(Job("", 0, 0, self._gangs[shape]), pods)
        return GpuLease((), "", (), pods, True, placed.hops, placed.excess_hops)


def _granted(turns: Sequence[Account], places: Iterable[GpuLease]) -> list[GpuLease]:
    pairs = zip(turns, places, strict=True)
    return [replace(place, row=turn.row, gpu_type=turn.gpu_type) for turn, place in pairs if place.pods]


def _gang(job: TrainingJob, models: tuple[str, ...]) -> Gang:
    """A job that states no pods has one for each GPU, so it fits wherever there are enough."""
    asks = job.asks or Gang(name="job", roles=(Role(name="worker", replicas=job.kind.gpus, gpus=1),))
    role = asks.roles[0]
    accepted = tuple(model for model in models if model in role.gpu_models) or models
    role = role.replace(gpu_models=accepted, mix_models=True, gpu_share=None, tolerations=TOLERATED)
    return Gang(name="job", topology=asks.topology.replace(patience=0), roles=(role,))


def _in_wider_pods(gang: Gang) -> Iterator[Gang]:
    """For a placer that puts one pod on a node, and so runs out of nodes. The fewest pods come first."""
    role = gang.roles[0]
    for pods in (pods for pods in range(1, role.replicas) if not role.replicas % pods):
        yield gang.replace(roles=(role.replace(replicas=pods, gpus=role.replicas // pods),))
