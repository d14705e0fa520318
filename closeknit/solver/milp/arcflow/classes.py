"""Sort nodes into classes that the waiting pods cannot tell apart, and pods likewise."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from closeknit.numerics.arrays import Ints, numbered
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout
from closeknit.solver.problem.specs import PodType
from closeknit.solver.solution.solution import Solution

_CLASSES = 16
_UNLIMITED = 255


@dataclass(frozen=True, eq=False)
class PodClass:
    """Pod types that are alike to the arc-flow model."""

    pod_type: PodType
    limits: tuple[int, ...]
    """For each class, the most such pods that any one of its nodes may take."""

    def request(self, classes: "Classes", number: int) -> DeviceDemand:
        return self.pod_type.requests[classes.layout[number]].plain


class Classes:
    """A class offers the best of its nodes, so a coarser sorting weakens the bounds but keeps them true."""

    def __init__(self, solution: Solution, pod_types: Iterable[PodType]) -> None:
        nodes = np.flatnonzero(solution.free_count)
        limits: dict[PodType, bytes] = {}
        for pod_type in pod_types:
            slots = solution.slots(pod_type)[nodes]
            binding = (slots < solution.device_slots(pod_type, nodes)) | ~pod_type.eligible[nodes]
            binding |= any(one.details for one in pod_type.requests)  # the model sees only such a pod's GPUs
            limit = np.where(binding, np.minimum(slots, _UNLIMITED), _UNLIMITED)
            limits[pod_type] = limit.astype(np.uint8).tobytes()
        rows = {key: np.frombuffer(key, np.uint8) for key in limits.values()}
        layout = solution.problem.layout[nodes]
        idle = solution.idle()[nodes]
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
        self.of: Ints = np.full(solution.tree.size, -1)
        """The class of each node, or -1 if it has no free GPU."""
        self.of[nodes] = of
        self.layout: list[int] = layout[samples].tolist()
        self.wiring: list[DeviceLayout] = [solution.problem.layouts[number] for number in self.layout]
        best = {}
        for key, row in rows.items():
            most = np.zeros(len(samples), np.uint8)
            np.maximum.at(most, of, row)
            best[key] = tuple(most.tolist())
        pod_classes: dict[Hashable, PodClass] = {}
        self.pod_class = {
            pod_type: pod_classes.setdefault((pod_type.devices, best[key]), PodClass(pod_type, best[key]))
            for pod_type, key in limits.items()
        }

    def with_free_gpus(self, solution: Solution) -> list[tuple[int, int]]:
        """The class and the free GPUs of each node."""
        return list(zip(self.of.tolist(), map(solution.free_gpus, range(solution.tree.size)), strict=True))

    def __len__(self) -> int:
        return len(self.layout)
