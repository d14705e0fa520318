"""`--shadow --once`: each gang that runs now, beside the place that it would get on the room that is free."""

from dataclasses import dataclass

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.observed.view import pods_of
from closeknit.binder.shadow.fairness import among, as_started, can_be_placed_anew, has_gpus, quality
from closeknit.models import Gang, Round
from closeknit.solver.api import Solver
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.minimum import has_minimum


@dataclass(frozen=True)
class ShadowComparison:
    gang: str
    pods: int
    hops: int
    our_hops: int | None
    """None if we would have let it wait, or cannot tell where it may run."""
    locality: int | None
    """None unless DRA says which GPUs its pods have."""
    our_locality: int | None


def compare_all(cluster: Translation) -> list[ShadowComparison]:
    """Gangs before single pods, and first those that would save most hops."""
    round = cluster.round
    tree, solver, up = Cluster(round), Solver(Round()), round.nodes_up()
    compared = []
    for gang in round.gangs:
        pods = pods_of(cluster, gang.name)
        is_bound = pods and all(pod.node and not pod.terminating for pod in pods)
        if is_bound and has_gpus(gang) and has_minimum(gang, up):
            compared.append(_compare(round, tree, solver, gang))
    return sorted(compared, key=lambda one: (one.pods == 1, -_saved(one)))


def _saved(one: ShadowComparison) -> int:
    return 0 if one.our_hops is None else one.hops - one.our_hops


def _compare(round: Round, tree: Cluster, solver: Solver, gang: Gang) -> ShadowComparison:
    theirs, count = quality(round, tree, gang, gang.placement), len(gang.placement)
    if count == 1 and not (theirs.locality is not None and len(gang.placement[0].gpus) > 1):
        return ShadowComparison(gang.name, 1, 0, 0, theirs.locality, theirs.locality)  # all places are alike
    ours = None
    if can_be_placed_anew(gang):
        lifted, others = as_started(gang, gang.placement), (one for one in round.gangs if one is not gang)
        solver.follow(among(round, [lifted], others).replace(queues=()))
        if placements := solver.solve(0 if count == 1 else None).placements:
            ours = quality(round, tree, lifted, placements[0].pods)
    our_locality = ours.locality if ours and theirs.locality is not None else None
    return ShadowComparison(
        gang.name, count, theirs.hops, ours.hops if ours else None, theirs.locality, our_locality
    )
