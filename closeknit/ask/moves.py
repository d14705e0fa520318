"""The fewest GPUs to move so that a gang starts."""

import math

from ortools.sat.python.cp_model import CpSolver

from closeknit.ask.answers import FewestMoves, Move, Progress
from closeknit.ask.benders import BendersSearch, SubproblemResult
from closeknit.ask.frozen_round import Asked, FrozenRound
from closeknit.ask.gang_model import GangModel, NodeGroup, domains_of, minds_others
from closeknit.ask.movers import Movers
from closeknit.models import Gang, Pod, Round
from closeknit.models.arguments import checked
from closeknit.models.units import from_thousandths
from closeknit.models.words import counted, number
from closeknit.solver.cpsat.builder import CpModelBuilder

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
    frozen = FrozenRound(round, effort)
    question = _MovesProblem(frozen, frozen.take_up(gang), move_any)
    search = BendersSearch[_Way](frozen.session.effort, round.options.seed, progress, bound=0)
    question.answer(search)
    moves, pods = search.best[1] if search.best else ((), ())
    moved = None if search.best is None else from_thousandths(search.best[0] * question.unit)
    bound = None if math.isinf(search.bound) else from_thousandths(int(search.bound) * question.unit)
    return FewestMoves(
        summary=_summary(question, len(moves), moved, bound),
        proven=search.proven,
        interrupted=search.interrupted,
        gpus=moved,
        bound=bound,
        moves=moves,
        placement=pods,
    )


class _MovesProblem:
    def __init__(self, frozen: FrozenRound, gang: Gang, move_any: bool) -> None:
        self._frozen, self.gang, self._model = frozen, gang, CpModelBuilder()
        self.movers = Movers(frozen, self._model, move_any)
        self.unit = math.gcd(1000, *map(self.movers.weight, self.movers.gangs))
        """Costs count so many thousandths of a GPU, so that a bound can be rounded up."""

    def answer(self, search: BendersSearch[_Way]) -> None:
        frozen, gang, movers, model = self._frozen, self.gang, self.movers, self._model
        as_it_is = self._try([])
        search.offer(as_it_is.found)
        if search.best:
            return
        if not minds_others(gang):
            at_best = frozen.assign(frozen.round([gang], gone=movers.gangs), [gang.name])
            if at_best.left_out and at_best.proven:
                search.bound = math.inf
                return
        if as_it_is.proven:
            model.cp.add(movers.differs_from([]) >= 1)
        self._post_gang()
        cost = model.sum(movers.weight(name) // self.unit * flag for name, flag in movers.moved.items())
        tie = model.sum(movers.moved.values()), len(movers.moved)
        search.run(model, cost, tie, self._attempt)
        if not search.proven and not search.interrupted:
            search.offer(self._by_the_solver())

    def _post_gang(self) -> None:
        frozen, gang, movers, model = self._frozen, self.gang, self.movers, self._model
        now = frozen.slots(frozen.round([gang]), gang)
        most = frozen.slots(frozen.round([gang], gone=movers.gangs), gang)
        cluster = frozen.tree.cluster
        groups = {
            node: NodeGroup(domains_of(cluster, node), [slots.get(node, 0) for slots in most])
            for node in dict.fromkeys(node for slots in most for node in slots)
        }
        demand = GangModel(model, gang, list(groups.values()), cluster, frozen.today.boundary)
        for node, group in groups.items():
            left = model.sum(map(movers.moved.__getitem__, movers.on.get(node, ())))
            for pods, before, after in zip(demand.pods, now, group.slots, strict=True):
                if group in pods and (slots := before.get(node, 0)) < after:
                    model.cp.add(pods[group] <= slots + (after - slots) * left)
        taken = {
            node: milli for node, group in groups.items() if not isinstance(milli := demand.milli(group), int)
        }
        movers.find_room(frozen.free(gang), taken)

    def _attempt(self, solver: CpSolver) -> SubproblemResult[_Way]:
        return self._try(self.movers.chosen(solver))

    def _try(self, names: list[str]) -> SubproblemResult[_Way]:
        frozen, movers, name = self._frozen, self.movers, self.gang.name
        assignment = frozen.assign(
            frozen.round([*map(movers.gangs.__getitem__, names), self.gang]), [*names, name]
        )
        if not assignment.left_out:
            moves = movers.moves(assignment.pods)
            return SubproblemResult(
                (sum(movers.weight(m.gang) for m in moves) // self.unit, (moves, assignment.pods[name]))
            )
        return SubproblemResult(
            None,
            lambda: self._model.cp.add(movers.differs_from(names) >= 1),
            assignment.proven,
            [movers.moved[one] for one in assignment.left_out if one != name],
        )

    def _by_the_solver(self) -> tuple[int, _Way] | None:
        """It knows the rules that the relaxation leaves out, though it does not aim at the fewest moves."""
        frozen, free = self._frozen, {"movable": True, "preemptible": False, "ran_for": None}
        able = [frozen.running[name].replace(**free) for name in self.movers.gangs]
        round = frozen.round([*able, self.gang])
        options = round.options.replace(move_budget=sum(frozen.tree.gpus.values()))
        plan = frozen.session.solve(round.replace(options=options, queues=()))
        return self._try([one.gang for one in plan.evictions]).found if plan.evictions else None


def _summary(question: _MovesProblem, count: int, moved: float | None, bound: float | None) -> str:
    name = question.gang.name
    if moved is None and bound is None:
        none = "" if question.movers.gangs else ": it has no place now, and no running gang may move"
        return f"No moves start {name}{none}."
    if moved is None:
        return f"No moves were found that start {name}. Any would move {counted(bound or 0, 'GPU')} or more."
    if not count:
        return f"{name} has a place with no move."
    gap = "No way moves fewer GPUs." if moved == bound else f"No way moves fewer than {number(bound or 0)}."
    return f"Moving {counted(count, 'gang')} of {counted(moved, 'GPU')} starts {name}. {gap}"
