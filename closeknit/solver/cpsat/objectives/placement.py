"""How good the places and devices of the new pods are."""

from collections import defaultdict

from ortools.sat.python.cp_model import IntVar

from closeknit.models.steps import Measure
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.constraints.between_pods import clashing_pods, failing_domains, pods_beyond_skew
from closeknit.solver.cpsat.constraints.network import domains_beyond, remainders
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.objectives import locality
from closeknit.solver.objectives.balance import by_leaf


def charge_slowdown(model: RoundModel) -> None:
    for gang in model.gangs:
        if slowdown := gang.spec.slowdown:
            lost = model.sum(
                round(slowdown[which] * pod_set.pod_type.each) * gpus
                for number, pod_set in enumerate(gang.spec.pod_sets)
                for which, gpus in model.gpus_by_model(gang, number).items()
            )
            model.charge(gang, Measure.SLOWDOWN, lost)


def charge_broken_preferences(model: RoundModel) -> None:
    skews = pods_beyond_skew(model, hard=False)
    for gang in model.concerned(Measure.BROKEN_PREFERENCES):
        spec, failed = gang.spec, defaultdict[int, IntVar](model.flag)
        costs = [one.weight * clashing_pods(model, gang, one) for one in spec.anti_affinities if not one.hard]
        costs += skews.get(gang, ())
        for constraint in spec.inter_gang:
            if not constraint.hard and constraint.kind != "spread":
                costs.append(constraint.weight * model.sum(failing_domains(model, gang, constraint)))
        for same_domain in spec.same_domains:
            if same_domain.graded:
                beyond = model.count(model.problem.tree.size)
                model.cp.add(beyond >= domains_beyond(model, gang, same_domain))
                costs.append(same_domain.graded * beyond)
            elif same_domain.preference_id is not None:
                within = model.cp.add(model.sum([domains_beyond(model, gang, same_domain)]) <= 0)
                within.only_enforce_if(~failed[same_domain.preference_id])
        for slicing in spec.slices:
            ids = [one for one in (slicing.preference_id, slicing.rival_id) if one is not None]
            for remainder in remainders(model, gang, slicing) if ids else ():
                model.cp.add(remainder == 0).only_enforce_if([~failed[one] for one in ids])
        for preference in spec.node_preferences:
            by_group = (entry for at in preference.pod_sets for entry in gang.counts[at].items())
            counts = [(group.nodes[0], count) for group, count in by_group]
            if preference.costs is not None:
                costs += [preference.costs.item(node) * n for node, n in counts]
            else:
                shunned = model.sum(n for node, n in counts if not preference.welcome[node])
                model.cp.add(shunned == 0).only_enforce_if(~failed[preference.preference_id])
        model.charge(gang, Measure.BROKEN_PREFERENCES, model.sum([*costs, *failed.values()]))


def charge_excess_hops(model: RoundModel) -> None:
    for gang in model.concerned(Measure.EXCESS_HOPS):
        spans = zip(model.problem.tree.hop_cost, model.beyond_fewest(gang), strict=True)
        model.charge(gang, Measure.EXCESS_HOPS, model.sum(cost * over for cost, over in spans))


def charge_imbalance(model: RoundModel) -> None:
    tree = model.problem.tree
    for gang in model.gangs:
        if gang.spec.balance:
            held, new = by_leaf(tree, gang.spec.anchors), model.held(gang, tree.leaf, gang.spec.networked)
            several = model.flag()
            fullest = model.count(held.total() + sum(pod_set.most for pod_set in gang.spec.pod_sets))
            added = model.spanned(gang, tree.leaf, gang.spec.networked, but=frozenset(held))
            model.cp.add(added + len(held) * gang.started <= 1).only_enforce_if(~several)
            for leaf in sorted(held.keys() | new.keys()):
                model.cp.add(fullest >= new.get(leaf, (0,))[0] + held[leaf]).only_enforce_if(several)
            model.charge(gang, Measure.IMBALANCE, fullest)


def charge_devices(measure: Measure, model: RoundModel) -> None:
    for gang in model.gangs:
        if locality.concerns(measure, gang.spec):
            model.charge(gang, measure, _device_cost(measure, model, gang))


def _device_cost(measure: Measure, model: RoundModel, gang: GangVariables) -> Amount:
    """Draws serve all gangs of a stage together, so the first of them is credited with the points."""
    if measure != Measure.LOCALITY_LOSS:
        return model.sum(s.unpaired if measure == Measure.UNPAIRED_NICS else s.later for s in gang.pods)
    best = (pod_set.pod_type.best * size for pod_set, size in gang.sized)
    scored = [draw.points * draw.pods for draw in gang.draws] + [pod.points for pod in gang.pods]
    return model.sum(best) - model.sum(scored)
