"""The moves, within a budget, that leave the most islands, nodes or domains whole and free."""

from collections import defaultdict
from collections.abc import Mapping

from ortools.sat.python.cp_model import CpSolver, IntVar

from closeknit.ask import units
from closeknit.ask.answers import Defragmentation, FreeUnits, Move, Progress
from closeknit.ask.benders import BendersSearch, SubproblemResult
from closeknit.ask.frozen_round import FrozenRound, PodAssignment
from closeknit.ask.movers import Movers
from closeknit.ask.units import Unit
from closeknit.models import NODE, InputError, Placement, Plan, Pod, Round
from closeknit.models.arguments import checked
from closeknit.models.errors import unknown
from closeknit.models.units import from_thousandths
from closeknit.models.words import counted
from closeknit.solver.cpsat.builder import Amount, CpModelBuilder

_Moves = tuple[Move, ...]
_RETREATS = 3
"""Times that a failed proposal is tried again without the gangs that found no place."""


@checked
def defragment(
    round: Round,
    unit: str = NODE,
    *,
    budget: int | None = None,
    move_any: bool = False,
    effort: int | None = None,
    progress: Progress | None = None,
) -> Defragmentation:
    """`unit` is `island`, `node` or a level. `budget` is in GPUs, by default the round's `moveBudget`.

    Only `movable` gangs past `minRuntime` move, unless `move_any`.
    """
    if unit not in units.kinds(round):
        raise InputError(unknown("unit", unit, units.kinds(round)), ("unit",))
    budget = round.options.move_budget if budget is None else budget
    frozen = FrozenRound(round, effort)
    frozen.close_reserved()
    question = _DefragmentationProblem(frozen, unit, 1000 * budget, move_any)
    before = question.count(unit, ())
    search = BendersSearch[_Moves](frozen.session.effort, round.options.seed, progress, -len(question.free))
    search.offer((-before, ()))
    question.answer(search)
    after, moves = (-search.best[0], search.best[1]) if search.best else (before, ())
    moved, bound = sum(move.gpus for move in moves), -int(search.bound) - before
    if moves:
        gap = "No moves free more." if search.proven else f"No moves free more than {bound:,}."
        what = f"{counted(len(moves), 'gang')} of {counted(moved, 'GPU')}"
        summary = f"Moving {what} frees {_more(after - before, unit)}. {gap}"
    elif search.proven:
        none = "" if question.movers.gangs else ": no running gang of that size may move"
        summary = f"No moves of up to {counted(budget, 'GPU')} free one more {unit}{none}."
    else:
        summary = f"No moves were found that free one more {unit}. None free more than {bound:,}."
    return Defragmentation(
        summary=summary,
        proven=search.proven,
        interrupted=search.interrupted,
        unit=unit,
        freed=after - before,
        bound=bound,
        gpus=from_thousandths(sum(frozen.standings[move.gang].held_gpus for move in moves)),
        whole=tuple(
            FreeUnits(unit=kind, before=question.count(kind, ()), after=question.count(kind, moves))
            for kind in units.kinds(round)
        ),
        moves=moves,
    )


def _more(count: int, unit: str) -> str:
    return f"{count:,} more leaves" if unit == "leaf" and count > 1 else counted(count, f"more {unit}")


class _DefragmentationProblem:
    def __init__(self, frozen: FrozenRound, kind: str, budget: int, move_any: bool) -> None:
        self._frozen, self._kind, self._model = frozen, kind, CpModelBuilder()
        self.movers = movers = Movers(frozen, self._model, move_any, budget)
        self._budget = min(budget, sum(map(movers.weight, movers.gangs)))
        used = units.uses(frozen.tree, frozen.running.values(), {})
        tenants = {unit: units.tenants(unit, used) for unit in units.units(frozen.today, frozen.tree, kind)}
        self._tenants = {
            unit: names
            for unit, names in tenants.items()
            if names.keys() <= movers.gangs.keys() and sum(map(movers.weight, names)) <= budget
        }
        self.free: dict[Unit, IntVar] = {unit: self._model.flag() for unit in self._tenants}
        """The units that could be free."""

    def count(self, kind: str, moves: _Moves) -> int:
        frozen = self._frozen
        used = units.uses(frozen.tree, frozen.running.values(), {move.gang: move.pods for move in moves})
        return sum(not units.tenants(unit, used) for unit in units.units(frozen.today, frozen.tree, kind))

    def answer(self, search: BendersSearch[_Moves]) -> None:
        model, movers = self._model, self.movers
        taken: dict[str, list[Amount]] = defaultdict(list)
        for unit, flag in self.free.items():
            for name in self._tenants[unit]:
                model.cp.add_implication(flag, movers.moved[name])
            for node, devices in unit:
                taken[node].append(1000 * len(devices) * flag)
        movers.find_room(self._frozen.free(), {node: model.sum(each) for node, each in taken.items()})
        model.cp.add(
            model.sum(movers.weight(name) * flag for name, flag in movers.moved.items()) <= self._budget
        )
        gpus = {name: -(-movers.weight(name) // 1000) for name in movers.gangs}
        tie = model.sum(gpus[name] * flag for name, flag in movers.moved.items())
        most = min(sum(gpus.values()), self._budget // min(1000, *map(movers.weight, movers.gangs), 1000))
        search.run(model, -model.sum(self.free.values()), (tie, most), self._attempt)

    def _attempt(self, solver: CpSolver) -> SubproblemResult[_Moves]:
        movers, model = self.movers, self._model
        names = movers.chosen(solver)
        kept = [unit for unit, flag in self.free.items() if solver.value(flag)]
        first = assignment = self._assign(names, kept)
        left, still = names, kept
        for _ in range(_RETREATS):
            if not assignment.left_out:
                break
            still = [unit for unit in still if self._tenants[unit].keys().isdisjoint(assignment.left_out)]
            left = list({name: None for unit in still for name in self._tenants[unit]})
            assignment = self._assign(left, still)
        moves = movers.moves(assignment.pods)
        found = None if assignment.left_out else (-self.count(self._kind, moves), moves)
        if found and found[0] <= -len(kept):
            return SubproblemResult(found)
        differs = model.sum([movers.differs_from(names), *(1 - self.free[unit] for unit in kept)])
        proven = bool(first.left_out) and first.proven
        return SubproblemResult(
            found, lambda: model.cp.add(differs >= 1), proven, [movers.moved[n] for n in first.left_out]
        )

    def _assign(self, names: list[str], kept: list[Unit]) -> PodAssignment:
        frozen, gangs = self._frozen, [self.movers.gangs[name] for name in names]
        assignment = frozen.assign(frozen.round(gangs, units.without(frozen.empty, frozen.tree, kept)), names)
        if assignment.left_out:
            return assignment
        return PodAssignment(
            assignment.pods, self._at_fault(frozen.round(gangs), assignment.pods), proven=False
        )

    def _at_fault(self, round: Round, placed: Mapping[str, tuple[Pod, ...]]) -> tuple[str, ...]:
        """On the nodes as they are. A node that picks GPUs itself may have worse ones to pick from there."""
        plan = Plan(placements=tuple(Placement(gang=name, pods=pods) for name, pods in placed.items()))
        violations = self._frozen.session.following(round).verifier().verify(plan).violations
        return tuple(placed) if violations else ()
