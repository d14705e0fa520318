"""A domain that gets a pod holds at most `maxSkew` more matching pods than the emptiest."""

from collections.abc import Collection, Iterator

from closeknit.models.selection import CORDONED, NodeSet
from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.specs import InterGangConstraint
from closeknit.solver.rules.affinity import entered
from closeknit.solver.rules.nodes import admitting, selected, tolerates, uncordoned
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def among(cluster: ClusterData, nodes: NodeSet) -> Flags:
    found = selected(cluster, nodes) & admitting(cluster, nodes)
    return found if tolerates(nodes, CORDONED) else found & uncordoned(cluster)


def matching_pods(state: Bookkeeping, constraint: InterGangConstraint) -> Ints:
    """Its tally is by node, since spreads with one selector may count different nodes."""
    pods = state.tallies[constraint.tally]
    return state.tree.total(pods if constraint.nodes is None else pods * constraint.nodes, constraint.depth)


def excess(state: Bookkeeping, constraint: InterGangConstraint) -> Ints:
    """The pods that each domain holds beyond the skew. It is below 0 where there is room."""
    counts = matching_pods(state, constraint)
    emptiest = 0 if constraint.domains is None else int(counts[constraint.domains].min())
    return counts - constraint.skew - emptiest


def failures(state: Bookkeeping, hard: bool) -> Iterator[tuple[int, InterGangConstraint, int]]:
    """Each gang and spread of which a domain with a new pod is too full, with the pods too many."""
    known: dict[InterGangConstraint, Ints | None] = {}
    for gang in state.constrained_gangs:
        for rule in state.spec(gang, state.decisions[gang]).inter_gang:
            if rule.kind != "spread" or rule.hard != hard:
                continue
            if rule not in known:
                beyond = excess(state, rule)
                known[rule] = beyond if beyond.max() > 0 else None
            over = known[rule]
            if over is not None and (pods := over[entered(state, gang, rule)].max(initial=0)):
                yield gang, rule, int(pods)


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    for _, constraint, _ in failures(state, hard=True):
        level = state.tree.levels[constraint.depth]
        pods = f"{constraint.skew} matching pod{'s' * (constraint.skew > 1)}"
        if constraint.domains is None:
            return f"a {level} would hold more than {pods}, with fewer domains than the spread's minDomains"
        return f"a {level} would be more than {pods} above the emptiest"
    return None


RULES = [Rule("spread", audit=_audit, in_round=lambda problem: problem.tallies)]
