"""How good a place is, by the verifier's own measures."""

from closeknit.models import Placement, Plan
from closeknit.models.units import from_thousandths
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.document import Footing
from closeknit.planning.session import Verifier
from closeknit.state.outcome import Outcome, Pods, nodes_of


def quality(case: GangCase, pods: Pods) -> Footing | None:
    """Scores pods as if the gang started on them, because a plan's score counts only what changes."""
    if not pods:
        return None
    hardware, cluster = case.verifier.hardware, case.verifier.hardware.cluster
    plan = Plan(placements=(Placement(gang=case.name, pods=pods),))
    score = Verifier(case.round_with(placement=()), hardware).verify(plan).score
    sites = [cluster.sites[pod.node] for pod in pods]
    with_gpus = {role.name for role in case.gang.roles if role.gpus}
    named = all(pod.gpus for pod in pods if pod.role in with_gpus)
    return Footing(
        pods=len(pods),
        gpus=from_thousandths(case.outcome.milli_gpus(case.name, pods)),
        nodes=nodes_of(pods),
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


def quality_alone(case: GangCase, plan: Plan) -> Footing | None:
    """In a plan for the isolated round."""
    return quality(case, Outcome(case.isolated.round, plan).after(case.name))
