"""Choose a variant for each waiting pod whose GPUs depend on the node that it gets.

A role has one number of GPUs and one share, by which its queue is charged. So the choice precedes the solve.
"""

from collections.abc import Callable

from closeknit.adapters.kubernetes.objects.edits import altered
from closeknit.adapters.kubernetes.objects.origins import Translation
from closeknit.adapters.kubernetes.translation.variant_choice.first_fit import Choices, VariantFit, Variants
from closeknit.models import NODE, Gang, Round, Topology, Within
from closeknit.solver.api import solve

_MOST_TRIES = 8
"""As many as a request may have alternatives."""


def choose(
    found: Translation, variants: Variants, is_part: bool, translate: Callable[[Choices], Translation]
) -> Translation:
    """A gang that has room and is kept from it by some rule tries its later variants.

    With `is_part`, other files give the network.
    """
    if not variants or not found.round.nodes:
        return translate({})

    def usable(round: Round) -> Round:
        return _without_levels(round) if is_part else round

    seating, firsts, hopeless = VariantFit(usable(found.round), found, variants), dict[str, int](), set[str]()
    for _ in range(_MOST_TRIES):
        choices, seated = seating.choices(firsts)
        found = translate(choices)
        nexts = {gang: at + 1 for gang, at in seated.items() if at is not None and gang not in hopeless}
        refused = _refused(usable(found.round)) if nexts or firsts else set()
        gone = (firsts.keys() - seated.keys()) | ((refused & firsts.keys()) - nexts.keys())
        later = {gang: at for gang, at in nexts.items() if gang in refused}
        if not gone and not later:
            return found
        hopeless |= gone
        firsts = {gang: at for gang, at in (firsts | later).items() if gang not in hopeless}
    return translate(seating.choices(firsts)[0])


def _refused(round: Round) -> set[str]:
    """A patient gang waits of its own will."""
    return {one.gang for one in solve(round, 0).unplaced if one.reason != "patience"}


def _without_levels(round: Round) -> Round:
    def bare(gang: Gang) -> Gang:
        roles = tuple(altered(role, {"topology": Within(), "slices": ()}) for role in gang.roles)
        rules = {
            field: tuple(rule for rule in getattr(gang, field) if rule.level == NODE)
            for field in ("affinity", "anti_affinity", "spread")
        }
        return altered(gang, rules | {"topology": Topology(), "roles": roles})

    return round.model_copy(update={"gangs": tuple(map(bare, round.gangs))})
