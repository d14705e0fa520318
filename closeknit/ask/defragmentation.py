"""The moves, within a budget, that leave the most islands, nodes or domains whole and free."""

from collections import defaultdict

from closeknit.ask import units
from closeknit.ask.answers import Defragmentation, FreeUnits, Move
from closeknit.ask.benders import BendersSearch, SubproblemResult
from closeknit.ask.frozen_round import FrozenRound, PodAssignment, Progress
from closeknit.ask.movers import Movers
from closeknit.ask.units import Unit
from closeknit.models import NODE, InputError, Placement, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.errors import unknown
from closeknit.models.units import from_thousandths
from closeknit.models.words import counted
from closeknit.planning.session.relaxation import Amount, Values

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
        raise InputError(unknown("unit", unit, units.kinds(round)), ("unit",), code="unknownName")
    budget = round.options.move_budget if budget is None else budget
    frozen = FrozenRound(round, effort, progress)
    frozen.close_reserved()
    search = _DefragmentationSearch(frozen, unit, 1000 * budget, move_any)
    before = search.count(unit, ())
    search.offer((-before, ()))
    search.run()
    after, moves = (-search.best[0], search.best[1]) if search.best else (before, ())
    moved, bound = sum(move.gpus for move in moves), -int(search.bound) - before
    if moves:
        gap = "No moves free more." if search.proven else f"No moves free more than {bound:,}."
        what = f"{counted(len(moves), 'gang')} of {counted(moved, 'GPU')}"
        summary = f"Moving {what} frees {_more(after - before, unit)}. {gap}"
    elif search.proven:
        none = "" if search.movers.gangs else ": no running gang of that size may move"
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
            FreeUnits(unit=kind, before=search.count(kind, ()), after=search.count(kind, moves))
            for kind in units.kinds(round)
        ),
        moves=moves,
    )


def _more(count: int, unit: str) -> str:
    return f"{count:,} more leaves" if unit == "leaf" and count > 1 else counted(count, f"more {unit}")


class _DefragmentationSearch(BendersSearch[_Moves]):
    def __init__(self, frozen: FrozenRound, kind: str, budget: int, move_any: bool) -> None:
        super().__init__(frozen)
        self._kind, self.movers = kind, Movers(frozen, self.model, move_any, budget)
        self._budget = min(budget, sum(map(frozen.weight, self.movers.gangs)))
        self._tenants = {
            unit: names
            for unit, names in self._tenants_after((), kind).items()
            if names.keys() <= self.movers.gangs.keys() and sum(map(frozen.weight, names)) <= budget
        }
        self._free = {unit: self.model.flag() for unit in self._tenants}
        """The units that could be free."""
        self.bound = -len(self._free)

    def count(self, kind: str, moves: _Moves) -> int:
        return sum(not names for names in self._tenants_after(moves, kind).values())

    def _tenants_after(self, moves: _Moves, kind: str) -> dict[Unit, dict[str, None]]:
        frozen, moved = self.frozen, {move.gang: move.pods for move in moves}
        listed = units.units(frozen.today, frozen.tree, kind)
        return units.tenants(listed, frozen.tree, frozen.running.values(), moved)

    def run(self) -> None:
        frozen, model, movers = self.frozen, self.model, self.movers
        taken: dict[str, list[Amount]] = defaultdict(list)
        for unit, flag in self._free.items():
            for name in self._tenants[unit]:
                model.cp.add_implication(flag, movers.moved[name])
            for node, devices in unit:
                taken[node].append(1000 * len(devices) * flag)
        movers.find_room(frozen.free(), {node: model.sum(each) for node, each in taken.items()})
        moved = model.sum(frozen.weight(name) * flag for name, flag in movers.moved.items())
        model.cp.add(moved <= self._budget)
        gpus = {name: -(-frozen.weight(name) // 1000) for name in movers.gangs}
        tie = model.sum(gpus[name] * flag for name, flag in movers.moved.items())
        most = min(sum(gpus.values()), self._budget // min(1000, *map(frozen.weight, movers.gangs), 1000))
        self.minimise(-model.sum(self._free.values()), tie, most)

    def attempt(self, value: Values) -> SubproblemResult[_Moves]:
        movers, model = self.movers, self.model
        names = movers.chosen(value)
        kept = [unit for unit, flag in self._free.items() if value(flag)]
        first = assignment = self._assign(names, kept)
        still = kept
        for _ in range(_RETREATS):
            if not assignment.left_out:
                break
            still = [unit for unit in still if self._tenants[unit].keys().isdisjoint(assignment.left_out)]
            assignment = self._assign([*{n: None for unit in still for n in self._tenants[unit]}], still)
        moves = movers.moves(assignment.pods)
        found = None if assignment.left_out else (-self.count(self._kind, moves), moves)
        if found and found[0] <= -len(kept):
            return SubproblemResult(found)
        differs = model.sum([movers.differs_from(names), *(1 - self._free[unit] for unit in kept)])
        proven = bool(first.left_out) and first.proven
        return SubproblemResult(found, differs, proven, [movers.moved[n] for n in first.left_out])

    def _assign(self, names: list[str], kept: list[Unit]) -> PodAssignment:
        frozen, gangs = self.frozen, [self.movers.gangs[name] for name in names]
        found = frozen.assign(frozen.round(gangs, units.without(frozen.empty, frozen.tree, kept)), names)
        if found.left_out:
            return found
        # On the nodes as they are, one that picks GPUs itself may have worse ones to pick from.
        plan = Plan(placements=tuple(Placement(gang=name, pods=pods) for name, pods in found.pods.items()))
        is_valid = frozen.session.verifier(frozen.round(gangs)).verify(plan).ok
        return PodAssignment(found.pods, () if is_valid else tuple(found.pods), proven=False)
