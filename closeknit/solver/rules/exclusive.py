"""An exclusive gang has its domains to itself: an anti-affinity against every other gang."""

from functools import partial

from closeknit.solver.rules import inter_gang
from closeknit.solver.rules.rule import Rule

RULE = Rule(
    "exclusive",
    audit=partial(inter_gang.audit, "exclusive"),
    closes=partial(inter_gang.closes, "exclusive"),
    in_round=lambda problem: problem.tallies,
)
