"""The fewest GPUs to move so that a gang starts."""

import math

from closeknit.ask.answers import FewestMoves, Move
from closeknit.ask.benders import BendersSearch, SubproblemResult
from closeknit.ask.frozen_round import Asked, FrozenRound, Progress
from closeknit.ask.gang_model import AlikeNodes, GangModel, minds_others
from closeknit.ask.movers import Movers
from closeknit.models import Gang, Pod, Round
from closeknit.models.arguments import checked
from closeknit.models.units import from_thousandths
from closeknit.models.words import counted, number
from closeknit.planning.session.relaxation import Values
from closeknit.state.gangs.age import old_enough

_Way = tuple[tuple[Move, ...], tuple[Pod, ...]]


@checked
def fewest_moves(
    round: Round,
    gang: Asked,
    *,
    move_any: bool = False,
    effort: int | None = None,
    progress: Progress | None = None,
) -> FewestMoves:
    """Only `movable` gangs past `minRuntime` move, unless `move_any`. `moveBudget` sets no limit here."""
    frozen = FrozenRound(round, effort, progress)
    search = _MovesSearch(frozen, frozen.take_up(gang), move_any)
    search.run()
    moves, pods = search.best[1] if search.best else ((), ())
    moved = None if search.best is None else from_thousandths(search.best[0] * search.unit)
    bound = None if math.isinf(search.bound) else from_thousandths(int(search.bound) * search.unit)
    return FewestMoves(
        summary=_summary(search, len(moves), moved, bound),
        proven=search.proven,
        interrupted=search.interrupted,
        gpus=moved,
        bound=bound,
        moves=moves,
        placement=pods,
    )


class _MovesSearch(BendersSearch[_Way]):
    def __init__(self, frozen: FrozenRound, gang: Gang, move_any: bool) -> None:
        super().__init__(frozen)
        self.gang, self.movers = gang, Movers(frozen, self.model, move_any)
        self.unit = math.gcd(1000, *map(frozen.weight, self.movers.gangs))
        """Costs count so many thousandths of a GPU, so that a bound can be rounded up."""

    def run(self) -> None:
        frozen, gang, movers, model = self.frozen, self.gang, self.movers, self.model
        as_it_is = self._try([])
        self.offer(as_it_is.found)
        if self.best:
            return
        if not minds_others(gang):
            at_best = frozen.assign(frozen.round([gang], gone=movers.gangs), [gang.name])
            if at_best.left_out and at_best.proven:
                self.bound = math.inf
                return
        if as_it_is.proven:
            model.cp.add(movers.differs_from([]) >= 1)
        self._post_gang()
        cost = model.sum(frozen.weight(name) // self.unit * flag for name, flag in movers.moved.items())
        self.minimise(cost, model.sum(movers.moved.values()), len(movers.moved))
        if not self.proven and not self.interrupted:
            self.offer(self._by_the_solver())

    def _post_gang(self) -> None:
        frozen, gang, movers, model = self.frozen, self.gang, self.movers, self.model
        now = frozen.slots(frozen.round([gang]), gang)
        most = frozen.slots(frozen.round([gang], gone=movers.gangs), gang)
        nodes = dict.fromkeys(node for slots in most for node in slots)
        groups = [AlikeNodes(node, [slots.get(node, 0) for slots in most]) for node in nodes]
        demand = GangModel(model, gang, groups, frozen.tree, frozen.today.boundary)
        for group in groups:
            left = model.sum(map(movers.moved.__getitem__, movers.on.get(group.node, ())))
            for pods, before, after in zip(demand.pods, now, group.slots, strict=True):
                if group in pods and (slots := before.get(group.node, 0)) < after:
                    model.cp.add(pods[group] <= slots + (after - slots) * left)
        taken = {one.node: milli for one in groups if not isinstance(milli := demand.milli(one), int)}
        movers.find_room(frozen.free(gang), taken)

    def attempt(self, value: Values) -> SubproblemResult[_Way]:
        return self._try(self.movers.chosen(value))

    def _try(self, names: list[str]) -> SubproblemResult[_Way]:
        frozen, movers, name = self.frozen, self.movers, self.gang.name
        round = frozen.round([*map(movers.gangs.__getitem__, names), self.gang])
        pods, left_out, proven = frozen.assign(round, [*names, name])
        if left_out:
            suspects = [movers.moved[one] for one in left_out if one != name]
            return SubproblemResult(None, movers.differs_from(names), proven, suspects)
        moves = movers.moves(pods)
        return SubproblemResult((sum(frozen.weight(m.gang) for m in moves) // self.unit, (moves, pods[name])))

    def _by_the_solver(self) -> tuple[int, _Way] | None:
        """It knows the rules that the relaxation leaves out, though it does not aim at the fewest moves."""
        frozen, free = self.frozen, {"movable": True, "preemptible": False}
        able = [old_enough(frozen.running[name]).replace(**free) for name in self.movers.gangs]
        round = frozen.round([*able, self.gang]).replace(queues=())
        plan = frozen.session.solve(round.with_options(move_budget=sum(frozen.tree.gpus.values())))
        return self._try([one.gang for one in plan.evictions]).found if plan.evictions else None


def _summary(search: _MovesSearch, count: int, moved: float | None, bound: float | None) -> str:
    name = search.gang.name
    if moved is None and bound is None:
        none = "" if search.movers.gangs else ": it has no place now, and no running gang may move"
        return f"No moves start {name}{none}."
    if moved is None:
        return f"No moves were found that start {name}. Any would move {counted(bound or 0, 'GPU')} or more."
    if not count:
        return f"{name} has a place with no move."
    gap = "No way moves fewer GPUs." if moved == bound else f"No way moves fewer than {number(bound or 0)}."
    return f"Moving {counted(count, 'gang')} of {counted(moved, 'GPU')} starts {name}. {gap}"
