"""What quotas say of each gang, as numbers."""

from collections import Counter
from collections.abc import Hashable, Mapping

from closeknit.check import guarantees
from closeknit.check.standing import Standing
from closeknit.models import Gang
from closeknit.solver.index import Guarantee, Loan, Title
from closeknit.solver.rules.guarantees import survives


class Titles:
    def __init__(self, standing: Standing, queues: Mapping[str, int]) -> None:
        self._standing, self._queues = standing, queues
        self._known: dict[Hashable, Title] = {}
        self._numbers: dict[guarantees.Guarantee, int] = {}
        self.guarantees: list[Guarantee] = []

    def of(self, gang: Gang, may_be_preempted: bool) -> Title:
        standing, own = self._standing, self._standing.gangs[gang.name]
        models, claim = standing.models(gang.name), standing.claim(gang.name)
        parts = tuple(standing.guarantees.of.get(gang.name, ())) if may_be_preempted else ()
        size = guarantees.minimum_gpus(gang) if parts else 0
        shrinks = bool(parts) and len(own.held) > sum(role.minimum for role in gang.roles)
        key = own.queue, models, own.quota_models, claim, parts, size, shrinks
        if key not in self._known:
            loans = (
                Loan(self._queues[one.queue], one.model, one.borrowed, standing.least_needs.get(one.queue))
                for one in standing.loans(gang.name)
            )
            numbers = tuple(map(self._number, parts))
            self._known[key] = Title(
                tuple(loans),
                models,
                own.quota_models,
                claim=self._queues[claim.queue] if claim else None,
                claim_models=claim.models if claim else None,
                guarantees=numbers,
                essential=tuple(
                    at for at in numbers if not (shrinks or survives(self.guarantees[at], (size,)))
                ),
            )
        return self._known[key]

    def _number(self, stated: guarantees.Guarantee) -> int:
        if stated not in self._numbers:
            self._numbers[stated] = len(self.guarantees)
            sizes = tuple(sorted(Counter(stated.sizes).items()))
            queue, by_model = self._queues[stated.queue], stated.model is not None
            self.guarantees.append(Guarantee(queue, by_model, stated.priority, stated.gpus, sizes))
        return self._numbers[stated]
