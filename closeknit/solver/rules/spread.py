"""A domain that gets a pod holds at most `maxSkew` more matching pods than the emptiest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from closeknit.solver.rules import watches
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Watch
    from closeknit.solver.tree import Ints


def ceiling(counts: Ints, watch: Watch) -> int:
    """The most that a domain with a new pod may hold."""
    return int(counts[watch.domains].min(initial=1 << 40)) + watch.skew


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    crowded: dict[Watch, set[int]] = {}
    for gang in ledger.watchers:
        change = ledger.draft[gang]
        for watch in watches.hard(ledger.shape(gang, change), "spread"):
            counts, depth = ledger.tallies[watch.tally], ledger.index.tally_depth[watch.tally]
            if watch not in crowded:
                crowded[watch] = set(np.flatnonzero(counts > ceiling(counts, watch)).tolist())
            if crowded[watch] and any(
                ledger.tree.path[depth][node] in crowded[watch] for _, node, _ in change.pods
            ):
                return (
                    f"a {ledger.tree.levels[depth]} would be more than {watch.skew} pods above the emptiest"
                )
    return None


def _post(model: RoundModel) -> None:
    for gang in model.gangs:
        for watch in watches.hard(gang.shape, "spread"):
            assert watch.domains is not None
            counts, least = model.tally(watch.tally), model.count(1 << 30)
            for domain in np.flatnonzero(watch.domains).tolist():
                model.cp.add(least <= counts[domain])
            for domain, (pods, _) in model.held(
                gang, model.index.tally_depth[watch.tally], watch.parts
            ).items():
                model.cp.add(counts[domain] <= least + watch.skew).only_enforce_if(model.positive(pods))


RULE = Rule("spread", "relaxed", audit=_audit, post=_post, in_round=lambda index: index.tallies)
