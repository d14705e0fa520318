"""Pods that belong together stay in one domain of the network."""

from collections.abc import Iterator
from functools import partial

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.problem.specs import SameDomain, SliceConstraint
from closeknit.solver.rules.network import required_domains


def domains_beyond(model: RoundModel, gang: GangVariables, same_domain: SameDomain) -> Amount:
    """At least `extra_domains`, or below 0 with no pods."""
    if same_domain.anchors:
        return model.spanned(gang, same_domain.depth, same_domain.pod_sets, but=same_domain.anchors)
    return model.spanned(gang, same_domain.depth, same_domain.pod_sets) - gang.started


def keep_in_one_domain(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for same_domain in required_domains(gang.spec, rule):
            model.cp.add(model.sum([domains_beyond(model, gang, same_domain)]) <= 0)


def remainders(model: RoundModel, gang: GangVariables, slicing: SliceConstraint) -> Iterator[Amount]:
    """Expressions that can all be 0 only if no slice is cut."""
    for pods, most in model.held(gang, slicing.depth, [slicing.pod_set]).values():
        yield pods - slicing.size * model.count(most // slicing.size)


def keep_slices_together(model: RoundModel) -> None:
    keep_in_one_domain("slices", model)
    for gang in model.gangs:
        for slicing in gang.spec.slices:
            for remainder in remainders(model, gang, slicing) if slicing.preference_id is None else ():
                model.cp.add(remainder == 0)


def hold_out_for_a_tight_place(model: RoundModel) -> None:
    keep_in_one_domain("patience", model)
    for gang in model.gangs:
        if gang.spec.max_excess is not None:
            model.cp.add(model.sum(model.beyond_fewest(gang)) <= min(1 << 30, gang.spec.max_excess // 2))


CONSTRAINTS = {
    "levels": partial(keep_in_one_domain, "levels"),
    "slices": keep_slices_together,
    "patience": hold_out_for_a_tight_place,
}
