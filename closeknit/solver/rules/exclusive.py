"""An exclusive gang has its domains to itself: an anti-affinity against every other gang."""

from functools import partial

from closeknit.solver.rules import watches
from closeknit.solver.rules.rule import Rule

RULE = Rule(
    "exclusive",
    audit=partial(watches.audit, "exclusive"),
    closes=partial(watches.closes, "exclusive"),
    in_round=lambda index: index.tallies,
)
