"""Queues as numbers, and the caps that they put on gangs."""

from collections import Counter
from collections.abc import Hashable, Sequence

from closeknit.models import Gang
from closeknit.models.flavor import GPUS
from closeknit.models.queue import TIER_WEIGHTS
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import QueueData, QueueLimit
from closeknit.state.standing import Standing


def _position(names: Sequence[str | None], name: str | None) -> int:
    return names.index(name) if name in names else -1


class QueueTable:
    def __init__(self, standing: Standing, cluster: ClusterData, resources: list[str]) -> None:
        self.caps: list[QueueLimit] = []
        self._caps_of: dict[Hashable, tuple[int, ...]] = {}
        self._standing, round = standing, standing.round
        if not round.queues and not standing.fairness:
            self.number = Counter[str]()
            self.queues = [QueueData("", frozenset([0]), 0, False, TIER_WEIGHTS["silver"])]
            return
        self.number = Counter({name: number for number, name in enumerate(standing.queues)})
        forbids = any(one.preemption or one.priority or not one.reclaimable for one in round.queues)
        self.queues = [
            QueueData(
                name,
                frozenset(self.number[above] for above in own.line),
                own.own_share - own.own_held,
                own.queue.is_limited,
                own.tier_weight,
                standing.line(name) if forbids else (),
            )
            for name, own in standing.queues.items()
        ]
        below = standing.caps.below
        for number, stated in enumerate(standing.caps.all):
            room = stated.amount - standing.used[number]
            cap = QueueLimit(
                queue=-1 if stated.queue is None else self.number[stated.queue],
                name=stated.sort,
                model=None if stated.model is None else _position(cluster.models, stated.model or None),
                room=room,
                resource=None if stated.resource == GPUS else _position(resources, stated.resource),
                flavor=stated.flavor,
                guarantees=tuple(sorted(below.get(number, ()), key=lambda at: len(below.get(at, ())))),
                overdrawn=max(0, standing.caps.kept(number, standing.used) - room),
            )
            self.caps.append(cap)

    def caps_of(self, gang: Gang) -> tuple[int, ...]:
        """Those that its pods could count toward."""
        offered = frozenset(one.name for choice in gang.flavors for one in choice.one_of)
        key = gang.queue, gang.preemptible, offered
        if key not in self._caps_of:
            numbers = self._standing.caps.above(gang.queue) if self.caps else ()
            above = ((at, self.caps[at]) for at in numbers)
            self._caps_of[key] = tuple(
                at
                for at, cap in above
                if not (cap.name == "quota" and gang.preemptible)
                and -1 not in (cap.model, cap.resource)
                and (cap.flavor is None or cap.flavor in offered)
            )
        return self._caps_of[key]
