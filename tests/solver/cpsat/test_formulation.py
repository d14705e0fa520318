"""Nothing that the solver knows is missing from the CP-SAT model."""

from closeknit.check.rules import CHECKS
from closeknit.models.steps import Measure
from closeknit.solver.cpsat.constraints import BY_CONSTRUCTION, CONSTRAINTS
from closeknit.solver.cpsat.objectives import CHARGES
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.rules import RULES


def test_every_rule_has_its_cpsat_form_and_its_check():
    assert sorted(rule.name for rule in RULES) == sorted(CHECKS)
    breakable = [rule.name for rule in RULES if rule.refuse or rule.audit or rule.closes or rule.rules_out]
    assert sorted(breakable) == sorted([*CONSTRAINTS, *BY_CONSTRUCTION])


def test_every_measure_has_its_objective_and_its_cpsat_form():
    assert set(Measure) == set(OBJECTIVES) == set(CHARGES)
