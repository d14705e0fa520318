"""Affinity, anti-affinity and spread."""

from collections import defaultdict

import numpy as np
from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.constraints.network import keep_in_one_domain
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.terms import Amount
from closeknit.solver.cpsat.variables import Candidate
from closeknit.solver.rules.spread import matching_pods
from closeknit.solver.rules.watches import hard
from closeknit.solver.shapes import Apart, Watch

MOST_PODS = 1 << 20
"""In one domain."""


def _counted(model: RoundModel, watch: Watch, tally: int, but: int = -1) -> list[Amount]:
    counts = enumerate(model.tally(tally, but))
    return [count if watch.domains is None or watch.domains[domain] else 0 for domain, count in counts]


def failing_domains(model: RoundModel, gang: Candidate, watch: Watch) -> list[IntVar]:
    """For each domain, at least what `failures` counts there."""
    near, fails = watch.sort == "near", []
    counts = _counted(model, watch, watch.tally, -1 if near and watch.by_pod else gang.number)
    followers = _counted(model, watch, watch.followers) if watch.followers >= 0 else [0] * len(counts)
    following = model.sum(followers)
    led = [model.positive(model.sum(counts) - following)] if near and watch.matches else []
    for domain, (pods, _) in model.held(gang, watch.depth, watch.parts).items():
        there, count = model.positive(pods), model.sum([counts[domain]])
        if not near and watch.by_pod:
            fails.append(model.count(MOST_PODS))
            model.cp.add(fails[-1] >= count).only_enforce_if(there)
            continue
        fails.append(model.flag())
        holds = count - followers[domain] >= 1 if near else count == 0
        model.cp.add(holds).only_enforce_if(there, ~fails[-1], *led)
        if watch.followers >= 0:
            model.cp.add(following <= followers[domain]).only_enforce_if(there, ~fails[-1], ~led[0])
    return fails


def heed_other_gangs(rule: str, model: RoundModel) -> None:
    for gang in model.gangs:
        for watch in hard(gang.shape, rule):
            model.cp.add(model.sum(failing_domains(model, gang, watch)) == 0)


def keep_affinities(model: RoundModel) -> None:
    keep_in_one_domain("affinity", model)
    heed_other_gangs("affinity", model)


def clashing_pods(model: RoundModel, gang: Candidate, apart: Apart) -> Amount:
    """At least `clashes`."""
    costs = []
    present: dict[int, list[tuple[int, Amount]]] = defaultdict(list)
    for group, (parts, held) in enumerate(zip(apart.groups, apart.held, strict=True)):
        for domain, (pods, most) in model.held(gang, apart.depth, parts).items():
            if len(apart.groups) > 1:
                present[domain].append((group, model.any(pods, most)))
            elif most > apart.most or domain in held:
                costs.append(model.count(most))
                model.cp.add(costs[-1] >= pods - apart.most * (domain not in held))
    for domain, flags in present.items():
        holders = {group for group, held in enumerate(apart.held) if domain in held}
        if len(holders) < 2 or apart.hard:
            costs.append(model.flag())
            strangers = model.sum(flag for group, flag in flags if len(holders) > 1 or group not in holders)
            model.cp.add(strangers <= (not holders)).only_enforce_if(~costs[-1])
    return model.sum(costs)


def keep_anti_affinities(model: RoundModel) -> None:
    heed_other_gangs("anti_affinity", model)
    for gang in model.gangs:
        for apart in gang.shape.aparts:
            if apart.hard:
                model.cp.add(model.sum([clashing_pods(model, gang, apart)]) == 0)


def _modelled_counts(model: RoundModel, watch: Watch) -> list[Amount]:
    tree, tally = model.ledger.tree, watch.tally
    changes: list[tuple[int, Amount]] = []
    for gang in model.gangs:
        marked = [number for number, part in enumerate(gang.shape.parts) if tally in part.marks]
        changes += [(node, pods) for node, (pods, _) in model.held(gang, tree.node, marked).items()]
    for victim in model.victims:
        held = zip(victim.member.held, victim.stopped, strict=True)
        changes += [(holding.node, -stopped) for holding, stopped in held if tally in holding.marks]
    counts: list[Amount] = matching_pods(model.ledger, watch).tolist()
    for node, change in changes:
        if watch.nodes is None or watch.nodes[node]:
            counts[tree.path[watch.depth][node]] += change
    return counts


def pods_beyond_skew(model: RoundModel, hard: bool) -> dict[Candidate, list[Amount]]:
    """For each spread of each gang, at least the pods too many. A hard one is allowed none."""
    costs: dict[Candidate, list[Amount]] = {}
    known: dict[Watch, tuple[list[Amount], Amount]] = {}
    for gang in model.gangs:
        for watch in gang.shape.watches:
            if watch.sort != "spread" or watch.hard != hard:
                continue
            if watch not in known:
                known[watch] = (
                    _modelled_counts(model, watch),
                    model.count(MOST_PODS * (watch.domains is not None)),
                )
                for domain in () if watch.domains is None else np.flatnonzero(watch.domains).tolist():
                    model.cp.add(known[watch][1] <= known[watch][0][domain])
            (counts, least), over = known[watch], 0 if hard else model.count(MOST_PODS)
            for domain, (pods, _) in model.held(gang, watch.depth, watch.parts).items():
                model.cp.add(counts[domain] <= least + watch.skew + over).only_enforce_if(
                    model.positive(pods)
                )
            costs.setdefault(gang, []).append(over)
    return costs


def keep_spreads(model: RoundModel) -> None:
    pods_beyond_skew(model, hard=True)
