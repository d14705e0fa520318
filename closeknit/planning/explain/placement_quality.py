"""How good a place is, by the judge's own measures."""

from closeknit.check import Verifier
from closeknit.models import Placement, Plan
from closeknit.models.units import from_thousandths
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.document import Footing
from closeknit.planning.explain.isolation import IsolatedRound
from closeknit.state.cluster.tree import Cluster
from closeknit.state.outcome import Outcome, Pods


class PlacementScorer:
    """Scores pods as if the gang started on them, because a plan's score counts only what changes."""

    def __init__(self, case: GangCase) -> None:
        self._case, self._cluster = case, Cluster(case.round)
        self._verifier = Verifier(case.round_with(case.gang.replace(placement=())))

    def of(self, pods: Pods) -> Footing | None:
        if not pods:
            return None
        case, cluster = self._case, self._cluster
        score = self._verifier.verify(Plan(placements=(Placement(gang=case.name, pods=pods),))).score
        sites = [cluster.sites[pod.node] for pod in pods]
        with_gpus = {role.name for role in case.gang.roles if role.gpus}
        named = all(pod.gpus for pod in pods if pod.role in with_gpus)
        return Footing(
            pods=len(pods),
            gpus=from_thousandths(case.outcome.milli_gpus(case.name, pods)),
            nodes=tuple(dict.fromkeys(pod.node for pod in pods)),
            domains={
                level: tuple(cluster.domain_names[domain] for domain in sorted(cluster.domains(sites, level)))
                for level in (*case.round.levels, *case.round.side_levels)
            },
            hops=score.hops,
            least_hops=score.hops - score.excess_hops,
            broken_preferences=score.broken_preferences,
            locality=score.locality if named else None,
            best_locality=score.locality + score.locality_loss if named else None,
        )

    def alone(self, isolated: IsolatedRound, plan: Plan) -> Footing | None:
        return self.of(Outcome(isolated.round, plan).after(self._case.name))
