"""The part of the preemption rule that makes evictions end: a guarantee falls only for a greater one."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import lru_cache
from typing import TYPE_CHECKING

from closeknit.solver.subset_sum import largest_sum

if TYPE_CHECKING:
    from collections.abc import Iterable

    from ortools.sat.python.cp_model import IntVar

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Candidate, Victim
    from closeknit.solver.index import Guarantee, Index, Member
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change


@lru_cache(4096)
def survives(guarantee: Guarantee, lost: tuple[int, ...]) -> bool:
    left = Counter(dict(guarantee.sizes)) - Counter(lost)
    return largest_sum(left, guarantee.gpus) == guarantee.gpus


def guarding(index: Index, gang: Member, numbers: Iterable[int]) -> list[int]:
    """Those that hold against a gang: all but the ones that its claim goes before."""
    if (claim := gang.title.claim) is None:
        return list(numbers)
    line, priority = index.queues[claim].line, -gang.stage.urgency
    return [
        number
        for number in numbers
        if (one := index.guarantees[number]).queue not in line
        or (one.queue == claim and one.priority >= priority)
    ]


def _by_any_loss(index: Index, number: int, victim: Member) -> bool:
    """A gang on several models may lose its minimum in one of them with its extras."""
    return index.guarantees[number].by_model and len(victim.title.holds) > 1


def dented(index: Index, victim: Member, change: Change) -> list[int]:
    """The guarantees that must do without a preempted gang."""
    is_whole = len(change.stopped) == len(victim.held)
    own = guarding(index, index.gangs[change.cause], victim.title.guarantees)
    return [number for number in own if is_whole or _by_any_loss(index, number, victim)]


def fallen(ledger: Ledger, victims: Iterable[int]) -> Guarantee | None:
    """Among the guarantees of these gangs."""
    index = ledger.index
    for number in {number for gang in victims for number in index.gangs[gang].title.guarantees}:
        lost = ledger.dents.get(number)
        if lost and not survives(index.guarantees[number], tuple(sorted(lost.values()))):
            return index.guarantees[number]
    return None


def owed_models(index: Index, gang: Member, victim: Member) -> frozenset[str] | None:
    """If it preempts by a quota by model: those of which all its GPUs must then be of one."""
    title = gang.title
    if title.claim_models is None and title.claims is None:
        return None
    if gang.stage.urgency >= victim.stage.urgency:
        return frozenset.intersection(*(one for one in (title.claim_models, title.claims) if one is not None))
    is_used = len(guarding(index, gang, victim.title.guarantees)) < len(victim.title.guarantees)
    return title.claim_models if is_used else None


def runs_on_one_of(ledger: Ledger, gang: int, owed: frozenset[str]) -> bool:
    index, pods = ledger.index, ledger.draft[gang].pods
    models = {index.models[at] for _, node, devices in pods for at in index.models_of(node, devices)}
    models |= index.gangs[gang].title.holds
    return len(models) == 1 and models <= owed


def post(model: RoundModel) -> None:
    index = model.index
    lost: dict[int, dict[int, list[IntVar]]] = defaultdict(lambda: defaultdict(list))
    only: dict[tuple[int, str], IntVar] = {}
    for victim in model.victims:
        causes = defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            for number in guarding(index, index.gangs[cause], victim.member.title.guarantees):
                causes[number].append(flag)
            if (owed := owed_models(index, index.gangs[cause], victim.member)) is not None:
                for name in owed:
                    if (cause, name) not in only:
                        only[cause, name] = _only(model, model.forms[cause][0], name)
                model.cp.add(model.sum(only[cause, name] for name in sorted(owed)) >= flag)
        for number, flags in causes.items():
            lost[number][victim.member.minimum].append(_dents(model, number, victim, model.sum(flags)))
    for number, by_size in lost.items():
        guarantee, settled = index.guarantees[number], Counter(model.ledger.dents.get(number, {}).values())
        filling = {size: model.count(count) for size, count in guarantee.sizes}
        for size, count in guarantee.sizes:
            model.cp.add(filling[size] + model.sum(by_size.get(size, ())) <= count - settled[size])
        model.cp.add(model.sum(size * gangs for size, gangs in filling.items()) == guarantee.gpus)


def _dents(model: RoundModel, number: int, victim: Victim, preempted: Amount) -> IntVar:
    flag = model.flag()
    whole = [] if _by_any_loss(model.index, number, victim.member) else victim.stopped
    model.cp.add(flag >= preempted).only_enforce_if(*whole)
    return flag


def _only(model: RoundModel, gang: Candidate, name: str) -> IntVar:
    """Set only if all the gang's GPUs are of this model."""
    flag = model.flag()
    if not gang.member.title.holds <= {name}:
        model.cp.add(flag == 0)
    for part in range(len(gang.shape.parts)):
        for which, gpus in model.gpus_by_model(gang, part).items():
            if model.index.models[which] != name:
                model.cp.add(gpus == 0).only_enforce_if(flag)
    return flag
