"""The most locality points that a pod could score on the empty cluster."""

from collections import defaultdict
from functools import cached_property

from closeknit.models import LOCALITY_POINTS, Role
from closeknit.state.cluster.layout import Layout, gpu_needs
from closeknit.state.cluster.selection import HARD, closed, mismatch, untolerated
from closeknit.state.cluster.slots import selection_of
from closeknit.state.cluster.tree import Cluster, Site, amounts

_ALL_POINTS = sum(LOCALITY_POINTS.values())
_ANY_GPU = {"gpu_memory": None, "gpu_models": (), "min_nvlink_bandwidth": None, "gpu_choice": "exact"}


class BestLocality:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._best: dict[object, int] = {}

    @cached_property
    def _sites(self) -> dict[object, dict[Layout, list[Site]]]:
        sites: dict[object, dict[Layout, list[Site]]] = defaultdict(lambda: defaultdict(list))
        for site in self._cluster.sites.values():
            if not closed(site):
                sites[site.layout.wiring][site.layout].append(site)
        return sites

    def points(self, role: Role, reached: int) -> int:
        """For a role of several GPUs a pod. No search is needed for the points that a plan has `reached`."""
        if reached == _ALL_POINTS:
            return reached
        key = reached, gpu_needs(role), tuple(role.resources.items()), selection_of(role)
        best = self._best.get(key)
        if best is None:
            best = reached
            unfussy = role.model_copy(update=_ANY_GPU)
            for layouts in self._sites.values():
                ceiling = next(iter(layouts)).best_points(unfussy) or 0
                for layout, sites in layouts.items():
                    if best >= ceiling:
                        break
                    offered = layout.best_points(role) or 0
                    if offered > best and _may_use_one(role, sites):
                        best = offered
            self._best[key] = best
        return best


def _may_use_one(role: Role, sites: list[Site]) -> bool:
    needs = amounts(role.resources).items()
    return any(
        not mismatch(role, site.node)
        and not untolerated(role, site.node, HARD)
        and all(amount <= site.capacity.get(resource, 0) for resource, amount in needs)
        for site in sites
    )
