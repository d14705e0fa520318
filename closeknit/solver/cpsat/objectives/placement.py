"""How good the places and devices of the new pods are."""

from collections import defaultdict

from ortools.sat.python.cp_model import IntVar

from closeknit.models.steps import Measure
from closeknit.solver.cpsat.constraints.between_pods import clashing_pods, failing_domains, pods_beyond_skew
from closeknit.solver.cpsat.constraints.network import domains_beyond, remainders
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.terms import Amount
from closeknit.solver.cpsat.variables import Candidate
from closeknit.solver.objectives import locality
from closeknit.solver.objectives.balance import by_leaf, held_imbalance
from closeknit.solver.objectives.hops import held_excess, may_span_nodes
from closeknit.solver.objectives.preferences import states_preferences
from closeknit.solver.objectives.speed import held_slowdown


def charge_slowdown(model: RoundModel) -> None:
    for gang in model.gangs:
        if slowdown := gang.shape.slowdown:
            lost = model.sum(
                round(slowdown[which] * part.kind.each) * gpus
                for number, part in enumerate(gang.shape.parts)
                for which, gpus in model.gpus_by_model(gang, number).items()
            )
            model.charge(
                gang,
                Measure.SLOWDOWN,
                lost - gang.whole * held_slowdown(model.index, gang.member) * gang.started,
            )


def charge_broken_preferences(model: RoundModel) -> None:
    skews = pods_beyond_skew(model, hard=False)
    for gang in model.gangs:
        if not states_preferences(model.index, gang.member):
            continue
        shape, failed = gang.shape, defaultdict[int, IntVar](model.flag)
        costs = [one.weight * clashing_pods(model, gang, one) for one in shape.aparts if not one.hard]
        costs += skews.get(gang, ())
        for watch in shape.watches:
            if not watch.hard and watch.sort != "spread":
                costs.append(watch.weight * model.sum(failing_domains(model, gang, watch)))
        for tie in shape.ties:
            if tie.graded:
                beyond = model.count(model.index.tree.size)
                model.cp.add(beyond >= domains_beyond(model, gang, tie))
                costs.append(tie.graded * beyond)
            elif tie.wish is not None:
                model.cp.add(model.sum([domains_beyond(model, gang, tie)]) <= 0).only_enforce_if(
                    ~failed[tie.wish]
                )
        for run in shape.runs:
            for remainder in remainders(model, gang, run) if run.wish is not None else ():
                model.cp.add(remainder == 0).only_enforce_if(~failed[run.wish or 0])
        for avoid in shape.avoids:
            counts = [(site.nodes[0], n) for part in avoid.parts for site, n in gang.counts[part].items()]
            if avoid.costs is not None:
                costs += [avoid.costs.item(node) * n for node, n in counts]
            else:
                shunned = model.sum(n for node, n in counts if not avoid.welcome[node])
                model.cp.add(shunned == 0).only_enforce_if(~failed[avoid.wish])
        held = gang.whole * gang.member.broken_preferences * gang.started
        model.charge(gang, Measure.BROKEN_PREFERENCES, model.sum([*costs, *failed.values()]) - held)


def charge_excess_hops(model: RoundModel) -> None:
    for gang in model.gangs:
        if may_span_nodes(model.index, gang.member):
            weighed = (
                cost * over
                for cost, over in zip(model.index.tree.hop_cost, model.beyond_fewest(gang), strict=True)
            )
            model.charge(
                gang,
                Measure.EXCESS_HOPS,
                model.sum(weighed) - held_excess(model.index, gang.member) * gang.started,
            )


def charge_imbalance(model: RoundModel) -> None:
    tree = model.index.tree
    for gang in model.gangs:
        if gang.shape.balance:
            held, new = by_leaf(tree, gang.shape.anchors), model.held(gang, tree.leaf, gang.shape.walked)
            several, fullest = (
                model.flag(),
                model.count(held.total() + sum(part.most for part in gang.shape.parts)),
            )
            leaves = (
                model.spanned(gang, tree.leaf, gang.shape.walked, but=frozenset(held))
                + len(held) * gang.started
            )
            model.cp.add(leaves <= 1).only_enforce_if(~several)
            for leaf in sorted(held.keys() | new.keys()):
                model.cp.add(fullest >= new.get(leaf, (0,))[0] + held[leaf]).only_enforce_if(several)
            model.charge(
                gang, Measure.IMBALANCE, fullest - held_imbalance(model.index, gang.member) * gang.started
            )


def charge_devices(measure: Measure, model: RoundModel) -> None:
    for gang in model.gangs:
        if locality.concerns(measure, gang.shape):
            held = gang.whole * locality.held_cost(measure, model.index, gang.member) * gang.started
            model.charge(gang, measure, _device_cost(measure, model, gang) - held)


def _device_cost(measure: Measure, model: RoundModel, gang: Candidate) -> Amount:
    """Draws serve all gangs of a stage together, so the first of them is credited with the points."""
    if measure != Measure.LOCALITY_LOSS:
        return model.sum(s.unpaired if measure == Measure.UNPAIRED_NICS else s.later for s in gang.seats)
    best = (part.kind.best * size for part, size in zip(gang.shape.parts, gang.sizes, strict=True))
    scored = [draw.points * draw.pods for draw in gang.draws] + [seat.points for seat in gang.seats]
    return model.sum(best) - model.sum(scored)
