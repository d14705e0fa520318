"""A domain that gets a pod holds at most `maxSkew` more matching pods than the emptiest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from closeknit.models.selection import CORDONED
from closeknit.solver.rules import selectors, taints, usable, watches
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from closeknit.models.selection import NodeSet
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate
    from closeknit.solver.indexing.cluster import Cluster
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Watch
    from closeknit.solver.tree import Flags, Ints


def among(cluster: Cluster, nodes: NodeSet) -> Flags:
    found = selectors.selected(cluster, nodes) & taints.admitting(cluster, nodes)
    return found if taints.tolerates(nodes, CORDONED) else found & usable.uncordoned(cluster)


def _counts(ledger: Ledger, watch: Watch) -> Ints:
    """Its tally is by node, since spreads with one selector may count different nodes."""
    pods = ledger.tallies[watch.tally]
    return ledger.tree.total(pods if watch.nodes is None else pods * watch.nodes, watch.depth)


def excess(ledger: Ledger, watch: Watch) -> Ints:
    """The pods that each domain holds beyond the skew. It is below 0 where there is room."""
    counts = _counts(ledger, watch)
    return counts - watch.skew - (0 if watch.domains is None else int(counts[watch.domains].min()))


def failures(ledger: Ledger, hard: bool) -> Iterator[tuple[int, Watch, int]]:
    """Each gang and spread of which a domain with a new pod is too full, with the pods too many."""
    known: dict[Watch, Ints | None] = {}
    for gang in ledger.watchers:
        for watch in ledger.shape(gang, ledger.draft[gang]).watches:
            if watch.sort == "spread" and watch.hard == hard:
                if watch not in known:
                    beyond = excess(ledger, watch)
                    known[watch] = beyond if beyond.max() > 0 else None
                if (over := known[watch]) is not None and (
                    pods := int(over[watches.entered(ledger, gang, watch)].max(initial=0))
                ):
                    yield gang, watch, pods


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    for _, watch, _ in failures(ledger, hard=True):
        level, pods = ledger.tree.levels[watch.depth], f"{watch.skew} matching pod{'s' * (watch.skew > 1)}"
        if watch.domains is None:
            return f"a {level} would hold more than {pods}, with fewer domains than the spread's minDomains"
        return f"a {level} would be more than {pods} above the emptiest"
    return None


def _modelled_counts(model: RoundModel, watch: Watch) -> list[Amount]:
    tree, tally = model.ledger.tree, watch.tally
    changes: list[tuple[int, Amount]] = []
    for gang in model.gangs:
        marked = [number for number, part in enumerate(gang.shape.parts) if tally in part.marks]
        changes += [(node, pods) for node, (pods, _) in model.held(gang, tree.node, marked).items()]
    for victim in model.victims:
        held = zip(victim.member.held, victim.stopped, strict=True)
        changes += [(holding.node, -stopped) for holding, stopped in held if tally in holding.marks]
    counts: list[Amount] = _counts(model.ledger, watch).tolist()
    for node, change in changes:
        if watch.nodes is None or watch.nodes[node]:
            counts[tree.path[watch.depth][node]] += change
    return counts


def post(model: RoundModel, hard: bool) -> dict[Candidate, list[Amount]]:
    """For each spread of each gang, at least the pods too many. A hard one is allowed none."""
    costs: dict[Candidate, list[Amount]] = {}
    known: dict[Watch, tuple[list[Amount], Amount]] = {}
    for gang in model.gangs:
        for watch in gang.shape.watches:
            if watch.sort != "spread" or watch.hard != hard:
                continue
            if watch not in known:
                known[watch] = (
                    _modelled_counts(model, watch),
                    model.count(watches.MOST_PODS * (watch.domains is not None)),
                )
                for domain in () if watch.domains is None else np.flatnonzero(watch.domains).tolist():
                    model.cp.add(known[watch][1] <= known[watch][0][domain])
            (counts, least), over = known[watch], 0 if hard else model.count(watches.MOST_PODS)
            for domain, (pods, _) in model.held(gang, watch.depth, watch.parts).items():
                model.cp.add(counts[domain] <= least + watch.skew + over).only_enforce_if(
                    model.positive(pods)
                )
            costs.setdefault(gang, []).append(over)
    return costs


def _post(model: RoundModel) -> None:
    post(model, hard=True)


RULE = Rule("spread", "relaxed", audit=_audit, post=_post, in_round=lambda index: index.tallies)
