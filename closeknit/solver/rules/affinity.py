"""Some pods lie in one domain, or each beside a pod that matches."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from closeknit.solver.rules import ties, watches
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    """Any change may take a gang's company away, or end its being the first of its kind."""
    return watches.audit("affinity", ledger, ledger.watchers)


def _post(model: RoundModel) -> None:
    ties.post("affinity", model)
    watches.post("affinity", model)


RULE = Rule(
    "affinity",
    "relaxed",
    refuse=partial(ties.refuse, "affinity"),
    audit=_audit,
    closes=partial(watches.closes, "affinity"),
    post=_post,
    in_shape=lambda shape: ties.hard(shape, "affinity"),
    in_round=lambda index: index.tallies,
)
