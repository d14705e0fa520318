"""A gang and the free capacity, as the two arguments of a placer."""

from random import Random

from closeknit.models import Gang, Role
from closeknit.models.units import from_thousandths
from closeknit.numerics.arrays import Flags, Ints
from closeknit.placers import PendingJob, Room
from closeknit.placers.network import DomainTree, NetworkArrays
from closeknit.placers.room import RoomSource
from closeknit.planning.replay.baselines.capacity import FreeCapacity

Request = tuple[PendingJob, Room]


class RequestBuilder:
    def __init__(self, capacity: FreeCapacity, seed: int = 0) -> None:
        self._network, self._boundary = NetworkArrays(capacity.cluster), capacity.boundary
        self._source = RoomSource(self._network, capacity.free_gpus, Random(f"placer/{seed}"))
        self._known: dict[tuple[int, int], tuple[PendingJob, DomainTree, Gang, Role]] = {}
        """The gang and the role are kept, so that no others take their ids."""

    def of(self, gang: Gang, slots: Ints, role: Role | None = None) -> Request | None:
        """For one of its roles, by default the first. None if these slots cannot hold that."""
        role = role or gang.roles[0]
        if slots.sum() < role.replicas:
            return None
        if (key := (id(gang), id(role))) not in self._known:
            self._known[key] = *self._job(gang, role), gang, role
        job, tree, _, _ = self._known[key]
        totals = tree.totals(slots, job.slices)
        if totals[job.required].max() < job.pods:
            return None
        return job, Room(self._source, tree, job, slots, totals)

    def plain(self, slots: Ints, pods: int) -> Request:
        job, tree = PendingJob(pods=pods), self._network.tree()
        return job, Room(self._source, tree, job, slots, tree.totals(slots, ()))

    def homes(self, gang: Gang) -> list[Flags]:
        """The nodes of each domain that could be the whole gang's. None if it requires no level."""
        required = [level for level in (gang.topology.required, self._boundary) if level]
        if not required:
            return []
        tree = self._network.tree(required)
        domains = tree.domain[max(required, key=tree.levels.index)]
        return [domains == domain for domain in range(domains.max(initial=-1) + 1)]

    def _job(self, gang: Gang, role: Role) -> tuple[PendingJob, DomainTree]:
        required = [
            level for level in (gang.topology.required, role.topology.required, self._boundary) if level
        ]
        preferred = role.topology.preferred or gang.topology.preferred
        sliced = {one.required: one.size for one in role.slices if one.required}
        tree = self._network.tree([*required, *filter(None, [preferred]), *sliced])
        depth = (None, *tree.levels).index
        within = max(required, key=depth, default=None)
        job = PendingJob(
            pods=role.replicas,
            gpus_per_pod=from_thousandths(role.milli_gpus),
            required=within,
            preferred=preferred,
            slices=tuple((level, size) for level, size in sliced.items() if depth(level) > depth(within)),
            mixes_models=role.mix_models,
            priority=gang.priority,
            queue=gang.queue,
        )
        return job, tree
