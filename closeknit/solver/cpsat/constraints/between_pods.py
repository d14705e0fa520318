"""Affinity, anti-affinity and spread."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.constraints.network import keep_in_one_domain
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.problem.specs import AntiAffinity, InterGangConstraint
from closeknit.solver.rules.affinity import MOST_PODS, hard_constraints
from closeknit.solver.rules.spread import matching_pods


def _counted(model: RoundModel, constraint: InterGangConstraint, tally: int, but: int = -1) -> list[Amount]:
    counts, heeded = enumerate(model.tally(tally, but)), constraint.domains
    return [count if heeded is None or heeded[domain] else 0 for domain, count in counts]


def failing_domains(model: RoundModel, gang: GangVariables, constraint: InterGangConstraint) -> list[IntVar]:
    """For each domain, at least what `failures_by_domain` counts there."""
    near, fails = constraint.kind == "near", []
    counts = _counted(model, constraint, constraint.tally, -1 if near and constraint.by_pod else gang.number)
    followers: list[Amount] = [0] * len(counts)
    if constraint.followers >= 0:
        followers = _counted(model, constraint, constraint.followers)
    following = model.sum(followers)
    led = [model.positive(model.sum(counts) - following)] if near and constraint.matches else []
    for domain, (pods, _) in model.held(gang, constraint.depth, constraint.pod_sets).items():
        there, count = model.positive(pods), model.sum([counts[domain]])
        if not near and constraint.by_pod:
            fails.append(model.count(MOST_PODS))
            model.cp.add(fails[-1] >= count).only_enforce_if(there)
            continue
        fails.append(model.flag())
        satisfied = count - followers[domain] >= 1 if near else count == 0
        model.cp.add(satisfied).only_enforce_if(there, ~fails[-1], *led)
        if constraint.followers >= 0:
            model.cp.add(following <= followers[domain]).only_enforce_if(there, ~fails[-1], ~led[0])
    return fails


def heed_other_gangs(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for constraint in hard_constraints(gang.spec, rule):
            model.cp.add(model.sum(failing_domains(model, gang, constraint)) == 0)


def keep_affinities(model: RoundModel) -> None:
    keep_in_one_domain("affinity", model)
    heed_other_gangs("affinity", model)


def clashing_pods(model: RoundModel, gang: GangVariables, anti_affinity: AntiAffinity) -> Amount:
    """At least `clashes`."""
    costs = []
    present: dict[int, list[tuple[int, Amount]]] = defaultdict(list)
    for group, (pod_sets, held) in enumerate(zip(anti_affinity.groups, anti_affinity.held, strict=True)):
        for domain, (pods, most) in model.held(gang, anti_affinity.depth, pod_sets).items():
            if len(anti_affinity.groups) > 1:
                present[domain].append((group, model.any(pods, most)))
            elif most > anti_affinity.most or domain in held:
                costs.append(model.count(most))
                model.cp.add(costs[-1] >= pods - anti_affinity.most * (domain not in held))
    for domain, flags in present.items():
        holders = {group for group, held in enumerate(anti_affinity.held) if domain in held}
        if len(holders) < 2 or anti_affinity.hard:
            costs.append(model.flag())
            strangers = model.sum(flag for group, flag in flags if len(holders) > 1 or group not in holders)
            model.cp.add(strangers <= (not holders)).only_enforce_if(~costs[-1])
    return model.sum(costs)


def keep_anti_affinities(model: RoundModel) -> None:
    heed_other_gangs("anti_affinity", model)
    for gang in model.gangs:
        for anti_affinity in gang.spec.anti_affinities:
            if anti_affinity.hard:
                model.cp.add(model.sum([clashing_pods(model, gang, anti_affinity)]) == 0)


def _modelled_counts(model: RoundModel, constraint: InterGangConstraint) -> list[Amount]:
    tree, tally = model.solution.tree, constraint.tally
    changes: list[tuple[int, Amount]] = []
    for gang in model.gangs:
        changes += [(node, pods) for node, (pods, _) in model.counted(gang, tree.node, tally).items()]
    for victim in model.victims:
        changes += [(pod.node, -stopped) for pod, stopped in victim.pods if tally in pod.tallies]
    counts: list[Amount] = matching_pods(model.solution, constraint).tolist()
    for node, change in changes:
        if constraint.nodes is None or constraint.nodes[node]:
            counts[tree.path[constraint.depth][node]] += change
    return counts


def pods_beyond_skew(model: RoundModel, hard: bool) -> dict[GangVariables, list[Amount]]:
    """For each spread of each gang, at least the pods too many. A hard one is allowed none."""
    costs: dict[GangVariables, list[Amount]] = {}
    known: dict[InterGangConstraint, tuple[list[Amount], Amount]] = {}
    for gang in model.gangs:
        for rule in gang.spec.inter_gang:
            if rule.kind != "spread" or rule.hard != hard:
                continue
            if rule not in known:
                counts = _modelled_counts(model, rule)
                known[rule] = counts, model.count(MOST_PODS * (rule.domains is not None))
                for domain in () if rule.domains is None else np.flatnonzero(rule.domains).tolist():
                    model.cp.add(known[rule][1] <= counts[domain])
            (counts, least), over = known[rule], 0 if hard else model.count(MOST_PODS)
            for domain, (pods, _) in model.held(gang, rule.depth, rule.pod_sets).items():
                within = model.cp.add(counts[domain] <= least + rule.skew + over)
                within.only_enforce_if(model.positive(pods))
            costs.setdefault(gang, []).append(over)
    return costs


CONSTRAINTS: dict[str, Callable[[RoundModel], object]] = {
    "affinity": keep_affinities,
    "anti_affinity": keep_anti_affinities,
    "exclusive": partial(heed_other_gangs, "exclusive"),
    "spread": partial(pods_beyond_skew, hard=True),
}
