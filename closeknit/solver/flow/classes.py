"""Sort nodes into classes that the waiting pods cannot tell apart, and pods into demands."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from closeknit.solver.devices.layout import Layout, Request
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Kind
from closeknit.solver.tree import Ints, numbered

_CLASSES = 16
_UNLIMITED = 255


@dataclass(frozen=True, eq=False)
class Demand:
    """Kinds of pod that are alike to the flow model."""

    kind: Kind
    limits: tuple[int, ...]
    """For each class, the most such pods that any one of its nodes may take."""

    def request(self, classes: "Classes", number: int) -> Request:
        return self.kind.requests[classes.layout[number]].plain


def has_extras(kind: Kind) -> bool:
    return any(request.extras for request in kind.requests)


class Classes:
    """A class offers the best of its nodes, so a coarser sorting weakens the bounds but keeps them true."""

    def __init__(self, ledger: Ledger, kinds: Iterable[Kind]) -> None:
        nodes = np.flatnonzero(ledger.free_count)
        limits: dict[Kind, bytes] = {}
        for kind in kinds:
            slots = ledger.slots(kind)[nodes]
            binding = (slots < ledger.device_slots(kind, nodes)) | ~kind.eligible[nodes]
            binding |= has_extras(kind)  # the model sees only the GPUs of such a pod
            limits[kind] = (
                np.where(binding, np.minimum(slots, _UNLIMITED), _UNLIMITED).astype(np.uint8).tobytes()
            )
        rows = {key: np.frombuffer(key, np.uint8) for key in limits.values()}
        layout = ledger.index.layout[nodes]
        idle = ledger.idle()[nodes]
        sortings: tuple[list[NDArray[Any]], ...] = (
            list(rows.values()),
            [row > 0 for row in rows.values()],
            [row * idle > 0 for row in rows.values()],
            [],
        )
        for columns in sortings:
            table = np.ascontiguousarray(np.array([layout % 256, layout // 256, *columns], np.uint8).T)
            of, samples = numbered(row.tobytes() for row in table)
            if len(samples) <= _CLASSES:
                break
        self.of: Ints = np.full(ledger.tree.size, -1)
        """The class of each node, or -1 if it has no free GPU."""
        self.of[nodes] = of
        self.layout: list[int] = layout[samples].tolist()
        self.wiring: list[Layout] = [ledger.index.layouts[number] for number in self.layout]
        best = {}
        for key, row in rows.items():
            most = np.zeros(len(samples), np.uint8)
            np.maximum.at(most, of, row)
            best[key] = tuple(most.tolist())
        demands: dict[Hashable, Demand] = {}
        self.demand = {
            kind: demands.setdefault((kind.devices, best[key]), Demand(kind, best[key]))
            for kind, key in limits.items()
        }

    def __len__(self) -> int:
        return len(self.layout)
