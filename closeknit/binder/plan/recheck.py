"""Judge planned places against the cluster as it is now."""

from collections.abc import Collection

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.journal.records import Intent
from closeknit.binder.plan.overlay import with_intents
from closeknit.check import Violation
from closeknit.models import Placement, Plan
from closeknit.solver.api import Solver

_WHOSE_TURN = ("patience", "reservations")
"""The plan has settled these."""


def violations(
    solver: Solver,
    found: Translation,
    ready: Collection[Intent],
    held: Collection[Intent] = (),
) -> dict[str, Violation]:
    """By gang, a rule that binding it would break, beside the other ready ones and the held places."""
    solver.follow(with_intents(found.round, found, held))
    plan = Plan(placements=tuple(Placement(gang=intent.gang, pods=intent.pods) for intent in ready))
    violations = solver.verifier().verify(plan).violations
    return {one.gang: one for one in reversed(violations) if one.rule not in _WHOSE_TURN}
