"""Pods that belong together stay in one domain of the network."""

from collections.abc import Iterator

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.problem.specs import SameDomain, SliceConstraint
from closeknit.solver.rules.same_domains import hard


def domains_beyond(model: RoundModel, gang: GangVariables, same_domain: SameDomain) -> Amount:
    """At least `beyond`, or below 0 with no pods."""
    if same_domain.anchors:
        return model.spanned(gang, same_domain.depth, same_domain.pod_sets, but=same_domain.anchors)
    return model.spanned(gang, same_domain.depth, same_domain.pod_sets) - gang.started


def keep_in_one_domain(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for same_domain in hard(gang.spec, rule):
            model.cp.add(model.sum([domains_beyond(model, gang, same_domain)]) <= 0)


def remainders(model: RoundModel, gang: GangVariables, run: SliceConstraint) -> Iterator[Amount]:
    """Expressions that can all be 0 only if the run is not cut."""
    for pods, most in model.held(gang, run.depth, [run.pod_set]).values():
        yield pods - run.size * model.count(most // run.size)


def keep_slices_together(model: RoundModel) -> None:
    keep_in_one_domain("slices", model)
    for gang in model.gangs:
        for run in gang.spec.runs:
            for remainder in remainders(model, gang, run) if run.preference_id is None else ():
                model.cp.add(remainder == 0)


def hold_out_for_a_tight_place(model: RoundModel) -> None:
    keep_in_one_domain("patience", model)
    for gang in model.gangs:
        if gang.spec.most_excess is not None:
            model.cp.add(model.sum(model.beyond_fewest(gang)) <= min(1 << 30, gang.spec.most_excess // 2))
