"""Read a flow as paths: how often each gang is cut in which pattern, and each bin filled how."""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.solver.milp.arcflow.demand_graph import Piece
from closeknit.solver.milp.arcflow.model import ArcFlowModel, Entry
from closeknit.solver.milp.arcflow.packing_graph import Arc, Item

TINY = 1e-6
ONE = 1 - TINY
_HUGE = 512


class Turn(IntEnum):
    """The order in which gangs are started: those with the least choice of bins go first."""

    SPLIT = 0
    """Several pieces, which must lie near each other."""
    UPPER = 1
    """One piece, of idle nodes in one domain."""
    HUGE = 2
    """So many pods that they are best put into whatever the others leave."""
    LOWER = 3
    """One piece, on one node."""


@dataclass
class Pattern:
    entry: Entry
    pieces: list[Piece]
    times: float

    @property
    def single(self) -> bool:
        """Whether any bin will do, wherever it is."""
        return len(self.pieces) == 1 and self.entry.route.charged and self.pieces[0].head < 0

    @property
    def turn(self) -> Turn:
        if self.single:
            return Turn.UPPER if self.entry.route.upper else Turn.LOWER
        mode = self.entry.mode
        return Turn.HUGE if mode.demands[0].pods > _HUGE and not mode.within else Turn.SPLIT


@dataclass
class Filling:
    arcs: list[Arc]
    times: float


class Paths:
    def __init__(self, model: ArcFlowModel, values: Floats) -> None:
        used = np.flatnonzero(values > TINY)
        self._flow: dict[int, float] = dict(zip(used.tolist(), values[used].tolist(), strict=True))
        started = (entry for entry in model.entries if entry.column in self._flow)
        self.patterns = [pattern for entry in started for pattern in self._patterns(model, entry)]
        self.fillings: dict[int, list[Filling]] = defaultdict(list)
        """By the state that they start from."""
        self._fill(model)

    def _patterns(self, model: ArcFlowModel, entry: Entry) -> list[Pattern]:
        flow = self._flow
        patterns: list[Pattern] = []
        while flow[entry.column] > TINY:
            state, columns, pieces = entry.state, [entry.column], []
            while state >= 0:
                arcs = model.demand.pieces[state]
                options = [(flow[at], at, piece) for at, piece in arcs if flow.get(at, 0) > TINY]
                if not options:
                    return patterns
                _, column, piece = max(options, key=lambda option: option[0])
                if piece.head == state:  # in bulk there are no paths, only sizes
                    return [Pattern(entry, [piece for _, _, piece in options], flow[entry.column])]
                columns.append(column)
                pieces.append(piece)
                state = piece.head
            patterns.append(Pattern(entry, pieces, self._drain(columns)))
        return patterns

    def _fill(self, model: ArcFlowModel) -> None:
        flow, arcs = self._flow, model.packing.arcs
        leaving: dict[int, list[int]] = defaultdict(list)
        starting: dict[int, float] = defaultdict(float)
        for column, amount in flow.items():
            if column in arcs:
                leaving[arcs[column].tail].append(column)
                starting[arcs[column].tail] += amount
                starting[arcs[column].head] -= amount
        for first, left in starting.items():
            while left > TINY:
                state, columns = first, []
                while leaving.get(state) and flow[column := max(leaving[state], key=flow.__getitem__)] > TINY:
                    columns.append(column)
                    state = arcs[column].head
                if not columns:
                    break
                times = self._drain(columns, left)
                left -= times
                self.fillings[first].append(Filling([arcs[column] for column in columns], times))

    def _drain(self, columns: list[int], most: float = np.inf) -> float:
        times = min(most, *(self._flow[column] for column in columns))
        for column in columns:
            self._flow[column] -= times
        return times

    def offers(self, item: Item, rows: int) -> Floats:
        """For each state, how many of its bins the flow gives this item to. The last entry is state -1."""
        offers = np.zeros(rows + 1)
        for state, fillings in self.fillings.items():
            for filling in fillings:
                if any(arc.item == item for arc in filling.arcs):
                    offers[state] += filling.times
        return offers

    def take(self, state: int, item: Item, after: int) -> None:
        """Book an item into a bin, whose filling then goes on from its new state."""
        for filling in self.fillings.get(state, ()):
            at = next((at for at, arc in enumerate(filling.arcs) if arc.item == item), None)
            if at is not None and filling.times >= ONE:
                filling.times -= 1
                if filling.times < TINY:
                    self.fillings[state].remove(filling)
                if len(filling.arcs) > 1:
                    self.fillings[after].append(Filling(filling.arcs[:at] + filling.arcs[at + 1 :], 1))
                return
