"""What quotas say of each gang, as numbers."""

from collections import Counter
from collections.abc import Hashable, Mapping

from closeknit.models import Gang
from closeknit.solver.problem.data import BorrowedQuotaData, ProtectedGpusData, QuotaStatus
from closeknit.solver.rules.protected_gpus import survives
from closeknit.state.gangs.minimum import minimum_gpus
from closeknit.state.queues import protected_gpus
from closeknit.state.standing import Standing


class QuotaStatuses:
    def __init__(self, standing: Standing, queues: Mapping[str, int]) -> None:
        self._standing, self._queues = standing, queues
        self._known: dict[Hashable, QuotaStatus] = {}
        self._numbers: dict[protected_gpus.ProtectedGpus, int] = {}
        self.protections: list[ProtectedGpusData] = []

    def of(self, gang: Gang, may_be_preempted: bool) -> QuotaStatus:
        standing, own = self._standing, self._standing.gangs[gang.name]
        models, claim = standing.models(gang.name), standing.claim(gang.name)
        protected = tuple(standing.protections.of.get(gang.name, ())) if may_be_preempted else ()
        size = minimum_gpus(gang) if protected else 0
        shrinks = bool(protected) and len(own.held) > sum(role.minimum for role in gang.roles)
        key = own.queue, models, own.quota_models, claim, protected, size, shrinks
        if key not in self._known:
            queues, needs = self._queues, standing.least_needs
            borrowings = (
                BorrowedQuotaData(queues[one.queue], one.model, one.borrowed, needs.get(one.queue))
                for one in standing.borrowed_quotas(gang.name)
            )
            numbers = tuple(map(self._number, protected))
            essential = (at for at in numbers if not (shrinks or survives(self.protections[at], (size,))))
            self._known[key] = QuotaStatus(
                tuple(borrowings),
                models,
                own.quota_models,
                claim=self._queues[claim.queue] if claim else None,
                claim_models=claim.models if claim else None,
                protections=numbers,
                essential=tuple(essential),
            )
        return self._known[key]

    def _number(self, stated: protected_gpus.ProtectedGpus) -> int:
        if stated not in self._numbers:
            self._numbers[stated] = len(self.protections)
            sizes = tuple(sorted(Counter(stated.sizes).items()))
            queue, by_model = self._queues[stated.queue], stated.model is not None
            self.protections.append(ProtectedGpusData(queue, by_model, stated.priority, stated.gpus, sizes))
        return self._numbers[stated]
