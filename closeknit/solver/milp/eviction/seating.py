"""From how many pods go to each bin, to the node of each pod and the gang that each eviction is for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.models.steps import Stage
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.variables import EvictionColumn, Landing
from closeknit.solver.rules.preemption import shares_a_limit


@dataclass(eq=False)
class Seat:
    """One pod of a gang, or with no `pod_set` a node for the smaller pods of movers."""

    gang: int
    pod_set: int | None
    bin: int
    is_whole: bool = True
    """Otherwise it needs no GPU, and may go anywhere in the bin's leaf."""
    node: int | None = None


class SeatChart:
    """Each victim first gets one pod of its cause, so that its room is used as the rules demand."""

    def __init__(self, model: EvictionModel, values: list[int]) -> None:
        self._model, self._values, self._problem = model, values, model.problem
        self.seats: list[Seat] = []
        self.stopped: dict[int, tuple[int, ...]] = {}
        self.causes: dict[int, int] = {}
        self.movers: set[int] = set()
        self.is_complete = True
        self._taken: dict[int, Seat] = {}
        self._helped: set[int] = set()
        for stage in model.stages:
            self._seat_stage(stage)

    def _seat_stage(self, stage: Stage) -> None:
        model, chosen = self._model, dict[int, EvictionColumn]()
        for victim, own in model.evictions.items():
            parts = [one for one in own if self._values[one.column]]
            if parts and parts[0].stage == stage:
                chosen[victim] = parts[0]
                self.stopped[victim] = tuple(sorted(at for one in parts for at in one.positions))
        movers = [victim for victim, one in chosen.items() if one.moves]
        self.movers.update(movers)
        seats = [*self._of_gangs(stage), *self._of_small_movers(stage, movers)]
        seats += [seat for one in model.landings if one.stage == stage for seat in self._of_movers(one)]
        takers = {
            victim: self._taker(one, seats)
            for victim, one in sorted(
                chosen.items(), key=lambda entry: (entry[1].moves, len(entry[1].causes))
            )
        }
        for victim, one in chosen.items():
            if (cause := self._cause(one, takers)) is not None:
                self.causes[victim] = cause
        for victim in chosen.keys() - self.causes.keys():  # nothing needs its room
            del self.stopped[victim]
            self.movers.discard(victim)
        for seat in seats:
            if seat.gang in chosen and seat.gang not in self.causes:
                self._taken.pop(-1 if seat.node is None else seat.node, None)
                continue
            if seat.node is None and seat.is_whole:
                self._take(seat, next(self._empty_nodes(seat.bin, stage), None))
            self.seats.append(seat)

    def _of_gangs(self, stage: Stage) -> Iterator[Seat]:
        model = self._model
        for gang in model.gangs.values():
            if gang.data.stage == stage and model.bins.can_seat(gang.data):
                for at, pod_set in enumerate(gang.spec.pod_sets):
                    for bin, column in gang.pods[at].items():
                        for _ in range(self._values[column]):
                            yield Seat(gang.number, at, bin, bool(pod_set.pod_type.gpus))

    def _of_small_movers(self, stage: Stage, movers: list[int]) -> Iterator[Seat]:
        model = self._model
        first_types = (
            (gang, self._problem.spec_of(gang, moved=True).pod_sets[0].pod_type) for gang in movers
        )
        small = [gang for gang, pod_type in first_types if not model.bins.is_whole(pod_type)]
        for bin in model.room:
            for _ in range(self._values[model.opened[bin, stage]] if (bin, stage) in model.opened else 0):
                yield Seat(small.pop() if small else -1, None, bin)

    def _of_movers(self, landing: Landing) -> Iterator[Seat]:
        """Those that lie in the narrowest domains choose first."""
        values, bins = self._values, self._model.bins
        left = [bin for bin, column in landing.pods.items() for _ in range(values[column])]
        homes = sorted(home for home, column in landing.gangs.items() for _ in range(values[column]))
        for move, at in landing.movers:
            if values[move.column]:
                depth, domain = homes.pop() if homes else (0, 0)
                for bin in [bin for bin in left if bins.domain(bin, depth) == domain][: landing.shape.pods]:
                    left.remove(bin)
                    yield Seat(move.victim, at, bin)

    def _taker(self, eviction: EvictionColumn, seats: list[Seat]) -> int | None:
        """A gang that gets a pod on a node which the victim leaves."""
        bins, held = self._model.bins, self._problem.gangs[eviction.victim].held
        nodes = [held[at].node for at in self.stopped[eviction.victim]]
        causes = {gang.number for gang in eviction.causes}
        able = causes | self.movers - {eviction.victim} if eviction.moves else causes
        for node in nodes:
            if node in self._taken and self._taken[node].gang in able and self._taken[node] in seats:
                return self._taken[node].gang
        empty = {bins.of[node]: node for node in nodes if self._is_emptied(node)}
        near = {bins.leaf(bins.of[node]): node for node in nodes}
        options = []
        for seat in seats:
            nodes_by, key = (empty, seat.bin) if seat.is_whole else (near, bins.leaf(seat.bin))
            if seat.node is None and seat.gang in able and key in nodes_by:
                options.append((seat, nodes_by[key]))
        if not options:
            return None

        def order(option: tuple[Seat, int]) -> tuple[bool, ...]:
            """Every gang that a move is for adds to the GPUs that may move."""
            seat = option[0]
            return seat.pod_set is None, seat.gang not in causes, not seat.is_whole, seat.gang in self._helped

        seat, node = min(options, key=order)
        self._take(seat, node)
        self._helped |= {seat.gang} if eviction.moves else set()
        return seat.gang

    def _cause(self, eviction: EvictionColumn, takers: dict[int, int | None]) -> int | None:
        """A mover that takes the room passes on the gang that it moves for."""
        gang: int | None = eviction.victim
        for _ in takers:
            gang = takers.get(gang, gang) if gang is not None else None
        if gang is not None and gang not in takers:
            return gang
        started = (
            one
            for one in eviction.causes
            if self._values[one.started] and self._model.bins.can_seat(one.data)
        )
        victim = self._problem.gangs[eviction.victim]
        sharing = (one.number for one in started if shares_a_limit(self._problem, one.data, victim))
        return None if eviction.moves else next(sharing, None)

    def _is_emptied(self, node: int) -> bool:
        model = self._model
        return (
            node not in self._taken
            and node in model.clearable[model.bins.of[node]]
            and all(one.position in self.stopped.get(one.gang, ()) for one in model.holders[node])
        )

    def _empty_nodes(self, bin: int, stage: Stage) -> Iterator[int]:
        """Idle ones last, so that the fewest are opened."""
        yield from filter(self._is_emptied, self._model.clearable[bin])
        idle = sorted(self._model.idle[bin], reverse=True)
        yield from (node for since, node in idle if since <= stage and node not in self._taken)

    def _take(self, seat: Seat, node: int | None) -> None:
        seat.node = node
        if node is None:
            self.is_complete = self.is_complete and seat.pod_set is None
        elif seat.is_whole:
            self._taken[node] = seat

    def by_gang(self) -> dict[int, list[Seat]]:
        found = defaultdict(list)
        for seat in self.seats:
            if seat.pod_set is not None and seat.node is not None:
                found[seat.gang].append(seat)
        return found
