"""Queues as numbers, and the caps that they put on gangs."""

from collections import Counter
from collections.abc import Hashable

from closeknit.check.standing import GangStanding, Standing
from closeknit.models import Gang, Round
from closeknit.models.queue import TIER_WEIGHTS
from closeknit.models.units import thousandths
from closeknit.solver.index import Cap, Loan, Share, Title
from closeknit.solver.indexing.cluster import Cluster


class Queues:
    def __init__(self, round: Round, standing: Standing, cluster: Cluster) -> None:
        self.caps: list[Cap] = []
        self._caps_of: dict[tuple[str, bool], tuple[int, ...]] = {}
        self._standing, self._titles = standing, dict[Hashable, Title]()
        if not round.queues and not standing.fairness:
            self.number = Counter[str]()
            self.shares = [Share("", frozenset([0]), 0, False, TIER_WEIGHTS["silver"])]
            return
        self.number = Counter({name: number for number, name in enumerate(standing.queues)})
        self.shares = [
            Share(
                name,
                frozenset(self.number[above] for above in own.line),
                own.own_share - own.own_held,
                own.queue.limit is not None,
                own.tier_weight,
            )
            for name, own in standing.queues.items()
        ]
        for number, own in enumerate(standing.queues.values()):
            limit, quota = own.queue.limit, own.queue.quota if own.queue.borrowing != "any" else None
            for name, amount in (("limit", limit), ("quota", quota)):
                if isinstance(amount, int | float):
                    self.caps.append(Cap(number, name, None, thousandths(amount)))
                for model, label in enumerate(cluster.models) if isinstance(amount, dict) else ():
                    if isinstance(amount, dict) and (label in amount or name == "quota"):
                        self.caps.append(Cap(number, name, model, thousandths(amount.get(label or "", 0))))

    def caps_of(self, gang: Gang, own: GangStanding) -> tuple[int, ...]:
        key = own.queue, gang.preemptible
        if key not in self._caps_of:
            line = self.shares[self.number[own.queue]].line
            self._caps_of[key] = tuple(
                number
                for number, cap in enumerate(self.caps)
                if cap.queue in line and (cap.name == "limit" or not gang.preemptible)
            )
        return self._caps_of[key]

    def title_of(self, gang: Gang, own: GangStanding) -> Title:
        models = self._standing.models(gang.name)
        key = own.queue, models, own.quota_models
        if key not in self._titles:
            stated = self._standing.loans(gang.name)
            loans = (Loan(self.number[one.queue], one.model, one.borrowed) for one in stated)
            self._titles[key] = Title(tuple(loans), models, own.quota_models)
        return self._titles[key]
