"""Some pods lie in one domain, or each beside a pod that matches."""

from collections.abc import Collection
from functools import partial

from closeknit.solver.rules import inter_gang, same_domains
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    """Any change may take a gang's company away, or end its being the first of its kind."""
    return inter_gang.audit("affinity", state, state.constrained_gangs)


RULE = Rule(
    "affinity",
    refuse=partial(same_domains.refuse, "affinity"),
    audit=_audit,
    closes=partial(inter_gang.closes, "affinity"),
    in_spec=lambda spec: same_domains.hard(spec, "affinity"),
    in_round=lambda problem: problem.tallies,
)
