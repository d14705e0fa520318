"""Pods that belong together stay in one domain of the network."""

from collections.abc import Iterator

from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.terms import Amount
from closeknit.solver.cpsat.variables import Candidate
from closeknit.solver.rules.ties import hard
from closeknit.solver.shapes import Run, Tie


def domains_beyond(model: RoundModel, gang: Candidate, tie: Tie) -> Amount:
    """At least `beyond`, or below 0 with no pods."""
    if tie.anchors:
        return model.spanned(gang, tie.depth, tie.parts, but=tie.anchors)
    return model.spanned(gang, tie.depth, tie.parts) - gang.started


def keep_in_one_domain(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for tie in hard(gang.shape, rule):
            model.cp.add(model.sum([domains_beyond(model, gang, tie)]) <= 0)


def remainders(model: RoundModel, gang: Candidate, run: Run) -> Iterator[Amount]:
    """Expressions that can all be 0 only if the run is not cut."""
    for pods, most in model.held(gang, run.depth, [run.part]).values():
        yield pods - run.size * model.count(most // run.size)


def keep_slices_together(model: RoundModel) -> None:
    keep_in_one_domain("slices", model)
    for gang in model.gangs:
        for run in gang.shape.runs:
            for remainder in remainders(model, gang, run) if run.wish is None else ():
                model.cp.add(remainder == 0)


def hold_out_for_a_tight_place(model: RoundModel) -> None:
    keep_in_one_domain("patience", model)
    for gang in model.gangs:
        if gang.shape.most_excess is not None:
            model.cp.add(model.sum(model.beyond_fewest(gang)) <= min(1 << 30, gang.shape.most_excess // 2))
