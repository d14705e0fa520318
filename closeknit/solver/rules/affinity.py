"""Some pods lie in one domain, or each beside a pod that matches."""

from collections.abc import Collection
from functools import partial

from closeknit.solver.rules import ties, watches
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import State


def _audit(state: State, gangs: Collection[int]) -> str | None:
    """Any change may take a gang's company away, or end its being the first of its kind."""
    return watches.audit("affinity", state, state.watchers)


RULE = Rule(
    "affinity",
    refuse=partial(ties.refuse, "affinity"),
    audit=_audit,
    closes=partial(watches.closes, "affinity"),
    in_shape=lambda shape: ties.hard(shape, "affinity"),
    in_round=lambda index: index.tallies,
)
