"""Start gangs one by one, each in its turn."""

import math
from collections.abc import Callable, Hashable, Iterable
from itertools import groupby
from random import Random

from closeknit.solver.construct.ahead.booker import Booker
from closeknit.solver.construct.alike import start_alike
from closeknit.solver.construct.evict import Evictor
from closeknit.solver.construct.place import grow, place
from closeknit.solver.construct.reserve import Reserver
from closeknit.solver.objectives import fairness
from closeknit.solver.problem.modes import modes
from closeknit.solver.problem.specs import Mode, PodType
from closeknit.solver.rules.reservations import ends_in_time
from closeknit.solver.solution.solution import Solution

Order = Callable[[Mode, int], tuple[int, ...]]
"""A sort key, from a gang's strictest mode and from how much of the free cluster its pods can use."""


def _scarcest(mode: Mode, reach: int) -> tuple[int, ...]:
    return reach, *_largest(mode, reach)


def _largest(mode: Mode, reach: int) -> tuple[int, ...]:
    main = mode.demands[0]
    return -mode.milli, -main.pod_type.milli, -mode.within, -main.steps[1], reach, main.pod_type.devices


def _tightest(mode: Mode, reach: int) -> tuple[int, ...]:
    main = mode.demands[0]
    return -main.pod_type.milli, -mode.within, -main.steps[1], -mode.milli, reach


ORDERS: tuple[Order, ...] = (_scarcest, _largest, _tightest)


def _reach(solution: Solution, pod_type: PodType) -> int:
    """The share of the free GPUs that such pods could take, in steps so coarse that near ones tie."""
    if not pod_type.gpus:
        return 1
    free = max(1, 1000 * int(solution.free_count.sum()))
    share = int(solution.slots(pod_type).sum()) * pod_type.milli / free
    return min(0, math.ceil(2 * math.log2(max(share, 1e-9))))


class GreedyInsertion:
    """With `rng`, its order and its choice of victims vary from call to call."""

    def __init__(
        self, solution: Solution, evicts: bool = True, reserves: bool = False, rng: Random | None = None
    ) -> None:
        self._solution, self._problem, self._rng = solution, solution.problem, rng
        self._reserver = Reserver(solution) if reserves else None
        self._evictor = Evictor(solution, rng) if evicts and solution.problem.evictable else None
        self._refused: dict[Hashable, list[int]] = {}
        """For gangs that are alike, which reservations were open to each one that did not start."""
        self._booker = Booker(solution, self._start, self._tighten) if reserves and solution.ends else None

    def fill(self, gangs: Iterable[int], order: Order = _scarcest, extras: bool = True) -> None:
        """Start every gang that still fits, in its turn. Each stage then gets its extras."""
        solution, spec_of, data = self._solution, self._problem.spec_of, self._problem.gangs
        decided = solution.decisions
        todo = [g for g in gangs if g not in decided or data[g].state != "waiting" or spec_of(g).elastic]
        specs = dict.fromkeys(map(spec_of, todo))
        strictest = {spec: modes(solution.tree, spec)[0] for spec in specs if any(spec.least)}
        pod_types = {mode.demands[0].pod_type for mode in strictest.values()}
        reach = {pod_type: _reach(solution, pod_type) for pod_type in pod_types}
        keys = {spec: order(mode, reach[mode.demands[0].pod_type]) for spec, mode in strictest.items()}
        if self._rng and self._rng.random() < 0.7:
            keys = {spec: (self._rng.getrandbits(30),) for spec in keys}
        todo.sort(key=lambda gang: (data[gang].turn, keys.get(spec_of(gang), ()), -data[gang].waited, gang))
        self._refused.clear()
        for stage, own in groupby(todo, lambda gang: data[gang].stage):
            self._stage(list(own), extras)
            if self._booker and stage < data[todo[-1]].stage:
                self._booker.keep_fallbacks(stage)

    def _stage(self, gangs: list[int], extras: bool) -> None:
        solution, gang_data = self._solution, self._problem.gangs
        starting = [gang for gang in gangs if gang_data[gang].state != "running"]
        for gang in starting:
            if gang_data[gang].urgent and not self._start(gang) and gang_data[gang].starving:
                if self._reserver and self._reserver.reserve(gang):
                    self._reserver = None
                if self._booker:
                    self._booker.book(gang)
        others = [gang for gang in starting if not gang_data[gang].urgent]
        if self._problem.fairness:
            self._start_within_shares(others, fairness.rooms(solution, gang_data[gangs[0]].stage))
        if self._booker:
            for gang in self._booker.in_order(others):
                self._booker.start_or_book(gang)
        for _, alike in groupby(others, self._problem.spec_of):
            start_alike(solution, list(alike), self._start)
        if self._booker:
            self._booker.let_in([gang for gang in starting if gang_data[gang].state == "waiting"])
        for gang in gangs if extras else ():
            change = solution.decisions.get(gang)
            if change is None:
                runs = gang_data[gang].state == "running"
            else:
                runs = bool(change.pods) and change.cause in (-1, gang)
            if runs and self._problem.spec_of(gang, bool(change and change.stopped)).elastic:
                grow(solution, gang)
                if self._evictor and gang_data[gang].state == "waiting":
                    self._evictor.enlarge(gang)
        for gang in starting if self._evictor and extras else ():
            if self._evictor and gang in solution.decisions and not solution.decisions[gang].stopped:
                self._evictor.tighten(gang)

    def _start_within_shares(self, gangs: list[int], rooms: list[int]) -> None:
        def start_if_fair(gang: int, start: Callable[[int], bool]) -> None:
            need, queue = self._problem.spec_of(gang).need, self._problem.gangs[gang].queue
            if gang not in self._solution.decisions and need <= rooms[queue] and start(gang):
                rooms[queue] -= need

        if self._booker:
            fair = [
                gang
                for gang in gangs
                if self._problem.spec_of(gang).need <= rooms[self._problem.gangs[gang].queue]
            ]
            for gang in self._booker.in_order(fair):
                start_if_fair(gang, self._booker.start_or_book)
        for gang in gangs:
            start_if_fair(gang, self._start)

    def _tighten(self, gang: int) -> None:
        if self._evictor:
            self._evictor.tighten(gang)

    def _start(self, gang: int) -> bool:
        solution, data, spec = self._solution, self._problem.gangs[gang], self._problem.spec_of(gang)
        key: Hashable = spec
        passes = 0
        if solution.reservations:
            held = solution.reservations
            own = (one for one in held if one.gang == gang and not one.is_in_turn)
            if not data.patience and any(one.max_excess is not None for one in own):
                return False  # it holds out, and its spec does not say so yet
            key = spec, data.turn, len(held)
            passes = sum(
                1 << at for at, one in enumerate(held) if one.gang == gang or ends_in_time(one, data)
            )
        is_hopeless = key in self._refused and any(not passes & ~tried for tried in self._refused[key])
        if gang not in solution.decisions and not is_hopeless:
            evicted = len(solution.evicted)
            if place(solution, gang) or (self._evictor and self._evictor.start(gang)):
                if gang in solution.constrained_gangs or spec.is_counted or len(solution.evicted) > evicted:
                    self._refused.clear()  # it may have made room, or company, for others
                return True
            self._refused.setdefault(key, []).append(passes)
        if data.state == "overdue":
            if gang not in solution.decisions:
                self._release(gang)
            return bool(solution.decisions[gang].pods) or place(solution, gang)
        return gang in solution.decisions

    def _release(self, gang: int) -> None:
        """Stop its held pods, and take back the gangs that counted on them, the last in turn first."""
        solution, gangs = self._solution, self._problem.gangs
        solution.stop(gang, gangs[gang].every_position, gang)
        self._refused.clear()
        while solution.constrained_gangs and solution.audit([], settled=False):
            last = max(solution.constrained_gangs, key=lambda one: gangs[one].turn)
            solution.remove(solution.entangled([last]))
