"""The most locality points that a pod could score on the empty cluster.

A pod's **best** locality is over the nodes that its role may use by `usable`, `selectors`, `taints` and
`resources`, with GPUs that suit it and meet its required `nvlink`, `numa` and `pcie`. A held pod that names
no GPUs has no loss, slowdown or unpaired NIC, and a held pod's loss is never below 0.
"""

from closeknit.models import LOCALITY_POINTS, Role
from closeknit.state.cluster.layout import gpu_needs
from closeknit.state.cluster.slots import Slots, selection_of
from closeknit.state.cluster.tree import amounts

_ALL_POINTS = sum(LOCALITY_POINTS.values())
_ANY_GPU = {"gpu_memory": None, "gpu_models": (), "min_nvlink_bandwidth": None, "gpu_choice": "exact"}


class BestLocality:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._best: dict[object, int] = {}

    def points(self, role: Role, reached: int) -> int:
        """For a role of several GPUs a pod. No search is needed for the points that a plan has `reached`."""
        if reached == _ALL_POINTS:
            return reached
        key = reached, gpu_needs(role), tuple(role.resources.items()), selection_of(role)
        if key not in self._best:
            needs, any_gpu = amounts(role.resources).items(), role.replace(**_ANY_GPU)
            ceilings: dict[str, int] = {}
            for site in (pool.sites[0] for pool in self._slots.pools(role)):
                if (wiring := site.layout.wiring) not in ceilings:
                    ceilings[wiring] = site.layout.best_points(any_gpu) or 0
                if reached < ceilings[wiring] and all(n <= site.capacity.get(name, 0) for name, n in needs):
                    reached = max(reached, site.layout.best_points(role) or 0)
            self._best[key] = reached
        return self._best[key]
