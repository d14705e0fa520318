"""A domain that gets a pod holds at most `maxSkew` more matching pods than the emptiest."""

from collections.abc import Collection, Iterator

from closeknit.models.selection import CORDONED, NodeSet
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.rules import selectors, taints, usable, watches
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Watch
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Flags, Ints


def among(cluster: Cluster, nodes: NodeSet) -> Flags:
    found = selectors.selected(cluster, nodes) & taints.admitting(cluster, nodes)
    return found if taints.tolerates(nodes, CORDONED) else found & usable.uncordoned(cluster)


def matching_pods(state: State, watch: Watch) -> Ints:
    """Its tally is by node, since spreads with one selector may count different nodes."""
    pods = state.tallies[watch.tally]
    return state.tree.total(pods if watch.nodes is None else pods * watch.nodes, watch.depth)


def excess(state: State, watch: Watch) -> Ints:
    """The pods that each domain holds beyond the skew. It is below 0 where there is room."""
    counts = matching_pods(state, watch)
    return counts - watch.skew - (0 if watch.domains is None else int(counts[watch.domains].min()))


def failures(state: State, hard: bool) -> Iterator[tuple[int, Watch, int]]:
    """Each gang and spread of which a domain with a new pod is too full, with the pods too many."""
    known: dict[Watch, Ints | None] = {}
    for gang in state.watchers:
        for watch in state.shape(gang, state.draft[gang]).watches:
            if watch.sort == "spread" and watch.hard == hard:
                if watch not in known:
                    beyond = excess(state, watch)
                    known[watch] = beyond if beyond.max() > 0 else None
                if (over := known[watch]) is not None and (
                    pods := int(over[watches.entered(state, gang, watch)].max(initial=0))
                ):
                    yield gang, watch, pods


def _audit(state: State, gangs: Collection[int]) -> str | None:
    for _, watch, _ in failures(state, hard=True):
        level, pods = state.tree.levels[watch.depth], f"{watch.skew} matching pod{'s' * (watch.skew > 1)}"
        if watch.domains is None:
            return f"a {level} would hold more than {pods}, with fewer domains than the spread's minDomains"
        return f"a {level} would be more than {pods} above the emptiest"
    return None


RULE = Rule("spread", audit=_audit, in_round=lambda index: index.tallies)
