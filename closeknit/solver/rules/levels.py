"""A gang's pods, or a role's, lie in one domain of its required level and of the round's boundary."""

from functools import partial

from closeknit.solver.problem.specs import GangSpec, SameDomain
from closeknit.solver.rules import same_domains
from closeknit.solver.rules.rule import Rule


def _in_spec(spec: GangSpec) -> list[SameDomain]:
    return same_domains.hard(spec, "levels")


RULE = Rule(
    "levels",
    refuse=partial(same_domains.refuse, "levels"),
    in_spec=_in_spec,
)
