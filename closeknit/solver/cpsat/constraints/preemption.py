"""A gang is preempted only to make room, and never out of its quota."""

from collections import Counter, defaultdict

from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.constraints.evictions import leave_room_to_its_stage, reaches
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables, VictimVariables
from closeknit.solver.problem.data import BorrowedQuotaData
from closeknit.solver.rules.preemption import reclaimed, shares_a_limit, to_borrowers
from closeknit.solver.rules.protected_gpus import owed_models
from closeknit.solver.state.losses import (
    Loss,
    by_any_loss,
    foreign_borrowings,
    is_borrower,
    protections_against,
)


def preempt_only_by_right(model: RoundModel) -> None:
    problem, settled = model.problem, reclaimed(model.solution)
    leave_room_to_its_stage(model)
    _keep_protected_gpus(model)
    losses: dict[BorrowedQuotaData, list[tuple[VictimVariables, IntVar]]] = defaultdict(list)
    taken: dict[BorrowedQuotaData, list[Amount]] = defaultdict(list)
    for victim in model.victims:
        outsiders, borrowers = defaultdict(list), defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            if not shares_a_limit(problem, problem.gangs[cause], victim.data):
                model.cp.add(model.sum([reaches(model, model.forms[cause][0], victim)]) >= flag)
            for borrowing in foreign_borrowings(problem, problem.gangs[cause], victim.data):
                outsiders[borrowing].append(flag)
                if borrowing.least_need is not None and is_borrower(problem.gangs[cause]):
                    borrowers[borrowing].append(flag)
        for borrowing, flags in borrowers.items():
            taken[borrowing].append(model.when(model.sum(flags), victim.lost, victim.data.milli))
        for borrowing, flags in outsiders.items():
            losses[borrowing].append((victim, model.positive(model.sum(flags))))
    for borrowing, victims in losses.items():
        _take_only_what_is_borrowed(model, borrowing.borrowed, victims, settled.get(borrowing, []))
    for borrowing, amounts in taken.items():
        left = borrowing.borrowed + (borrowing.least_need or 0) - to_borrowers(settled.get(borrowing, []))
        model.cp.add(model.sum(amounts) < left)


def _take_only_what_is_borrowed(
    model: RoundModel, borrowed: int, victims: list[tuple[VictimVariables, IntVar]], settled: list[Loss]
) -> None:
    """Each victim comes with whether it loses pods to a gang outside the queue."""
    before = sum(one.milli for one in settled)
    lost = model.count(before + sum(victim.data.milli for victim, _ in victims))
    amounts = (model.when(loses, victim.lost, victim.data.milli) for victim, loses in victims)
    model.cp.add(lost == before + model.sum(amounts))
    if settled:
        model.cp.add(lost - min(one.claim for one in settled) < borrowed)
    for victim, loses in victims:
        model.cp.add(lost - victim.lost < borrowed).only_enforce_if(loses)
        if victim.data.minimum < victim.data.milli:
            model.cp.add(lost - victim.data.minimum < borrowed).only_enforce_if(loses, *victim.stopped)


def _keep_protected_gpus(model: RoundModel) -> None:
    problem = model.problem
    lost: dict[int, dict[int, list[IntVar]]] = defaultdict(lambda: defaultdict(list))
    only: dict[tuple[int, str], IntVar] = {}
    for victim in model.victims:
        causes = defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            for number in protections_against(problem, problem.gangs[cause], victim.data.quota.protections):
                causes[number].append(flag)
            if (owed := owed_models(problem, problem.gangs[cause], victim.data)) is not None:
                for name in sorted(owed):
                    if (cause, name) not in only:
                        only[cause, name] = _only(model, model.forms[cause][0], name)
                model.cp.add(model.sum(only[cause, name] for name in sorted(owed)) >= flag)
        for number, flags in causes.items():
            is_lost = _loses_protection(model, number, victim, model.sum(flags))
            lost[number][victim.data.minimum].append(is_lost)
    for number, by_size in lost.items():
        protection = problem.protections[number]
        settled = Counter(model.solution.protected_losses.get(number, {}).values())
        filling = {size: model.count(count) for size, count in protection.sizes}
        for size, count in protection.sizes:
            model.cp.add(filling[size] + model.sum(by_size.get(size, ())) <= count - settled[size])
        model.cp.add(model.sum(size * gangs for size, gangs in filling.items()) == protection.gpus)


def _loses_protection(model: RoundModel, number: int, victim: VictimVariables, preempted: Amount) -> IntVar:
    flag = model.flag()
    whole = [] if by_any_loss(model.problem, number, victim.data) else victim.stopped
    model.cp.add(flag >= preempted).only_enforce_if(*whole)
    return flag


def _only(model: RoundModel, gang: GangVariables, name: str) -> IntVar:
    """Set only if all the gang's GPUs are of this model."""
    flag = model.flag()
    if not gang.data.quota.held_models <= {name}:
        model.cp.add(flag == 0)
    for pod_set in range(len(gang.spec.pod_sets)):
        for which, gpus in model.gpus_by_model(gang, pod_set).items():
            if model.problem.models[which] != name:
                model.cp.add(gpus == 0).only_enforce_if(flag)
    return flag


CONSTRAINTS = {"preemption": preempt_only_by_right}
