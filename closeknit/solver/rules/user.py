"""The rules that a user has added, each under its own name."""

from collections.abc import Collection, Iterator
from functools import partial

import numpy as np

from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import GangSpec, Mode
from closeknit.solver.problem.user_rules import GangRuleData
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.state.user_rules import in_words


def rules_of(problem: ProblemData) -> Iterator[Rule]:
    for number, cap in enumerate(problem.domain_caps):
        yield Rule(cap.name, audit=partial(_exceeds, number), rules_out=partial(_lacks_headroom, number))
    for one in problem.gang_rules:
        yield Rule(one.rule.name, audit=partial(_disallows, one))


def _exceeds(number: int, state: Bookkeeping, gangs: Collection[int]) -> str | None:
    cap = state.problem.domain_caps[number]
    for domain in np.flatnonzero(state.headroom.exceeded(number)).tolist():
        most = cap.most.item(domain)
        where = f"a {state.tree.levels[cap.depth]}" if cap.depth else "the cluster"
        used = in_words(most - state.headroom.left[number].item(domain))
        return f"{where} would use {used}, and its {cap.name} cap is {in_words(most)}"
    return None


def _lacks_headroom(number: int, state: Bookkeeping, spec: GangSpec, mode: Mode) -> str | None:
    """Only where there is room otherwise."""
    for demand in mode.demands:
        if loads := tuple(load for load in demand.pod_type.loads if load[0] == number):
            most = state.room(demand, loads=loads)[mode.within].max(initial=0)
            if most < demand.pods <= state.room(demand)[mode.within].max(initial=0):
                name = state.problem.domain_caps[number].name
                return f"the {name} cap leaves room for {most} of its {demand.pods} pods"
    return None


def staying(state: Bookkeeping, gang: int) -> list[int]:
    """The node of each of a gang's held pods that is not stopped."""
    change = state.decisions.get(gang)
    return [] if change and change.stopped else [pod.node for pod in state.problem.gangs[gang].held]


def _disallows(one: GangRuleData, state: Bookkeeping, gangs: Collection[int]) -> str | None:
    for gang in gangs:
        change = state.decisions.get(gang)
        if change and change.pods and not one.allows(gang, staying(state, gang) + change.nodes):
            return f"the rule {one.rule.name} does not allow those nodes"
    return None
