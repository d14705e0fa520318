"""Work out each pod type once."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from closeknit.models import Role
from closeknit.models.units import thousandths
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.devices.choice import best_points
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout, Requests
from closeknit.solver.problem.specs import Loads, PodType
from closeknit.solver.rules import RULES
from closeknit.solver.rules.devices import device_demand, draws_of, requests_on_rails, suited
from closeknit.solver.rules.nodes import welcoming

_OF_THE_GANG = {"name", "replicas", "min_replicas", "mix_models", "topology", "slices", "labels"}
OF_DEVICES = (
    *("gpus", "gpu_choice", "gpu_share", "gpu_memory", "gpu_models", "min_nvlink_bandwidth"),
    *("nics", "device_requests", "device_matches"),
)
_MAPPINGS = {"node_selector", "resources", "gpu_resources", "locality"}
_OTHERS = sorted(Role.model_fields.keys() - {*_OF_THE_GANG, *OF_DEVICES, *_MAPPINGS})
"""A field that is named nowhere above may bear on the nodes, so a new one is in both keys by itself."""
_node_key, _pod_key = attrgetter(*_OTHERS), attrgetter(*OF_DEVICES, *_OTHERS)


def _of_models(names: set[str | None], layout: DeviceLayout, request: DeviceDemand) -> DeviceDemand:
    suited = sum(1 << at for at, model in enumerate(layout.models) if model in names)
    return request._replace(allowed=request.allowed & suited) if layout.mixed else request


class PodTypes:
    def __init__(self, cluster: ClusterData, resources: list[str]) -> None:
        self._cluster, self._resources = cluster, resources
        self._nodes: dict[Hashable, tuple[Flags, Flags | None]] = {}
        self._requests: dict[Requests, int] = {}
        self._needs: dict[Hashable, tuple[tuple[int, int], ...]] = {}
        self._pod_types: dict[Hashable, PodType] = {}

    def nodes(self, role: Role) -> tuple[Flags, Flags | None]:
        """The nodes that a role may use, and those that welcome it if not all do."""
        key = _node_key(role), *role.node_selector.items()
        if key not in self._nodes:
            eligible = np.ones(self._cluster.tree.size, bool)
            for rule in RULES:
                if rule.nodes:
                    eligible &= rule.nodes(self._cluster, role)
            welcome = welcoming(self._cluster, role)
            self._nodes[key] = eligible, None if welcome.all() else welcome
        return self._nodes[key]

    def needs(self, role: Role) -> tuple[tuple[int, int], ...]:
        key = tuple(role.resources.items())
        if key not in self._needs:
            asked = (thousandths(role.resources.get(name, 0)) for name in self._resources)
            self._needs[key] = tuple(need for need in enumerate(asked) if need[1])
        return self._needs[key]

    def of(self, role: Role) -> PodType:
        amounts = tuple(role.resources.items()), *role.gpu_resources.items()
        mappings = tuple(role.node_selector.items()), amounts
        key = _pod_key(role), *vars(role.locality).values(), mappings
        pod_type = self._pod_types.get(key)
        if pod_type is None:
            pod_type = self._pod_types[key] = self._new(role)
        return pod_type

    def _new(self, role: Role) -> PodType:
        cluster = self._cluster
        requests = tuple(device_demand(layout, role) for layout in cluster.layouts)
        eligible, needs = self.nodes(role)[0] & suited(cluster, role), self.needs(role)
        best = 0
        if role.gpus > 1:
            large_enough = eligible.copy()
            for resource, amount in needs:
                large_enough &= cluster.capacity(self._resources[resource]) >= amount
            for at in np.flatnonzero(np.bincount(cluster.layout[large_enough])).tolist():
                layout = cluster.layouts[at]
                best = max(best, best_points(layout, layout.full, requests[at].plain))
        share, memory = thousandths(role.gpu_share or 0), role.gpu_memory or 0
        number, draws = self._number(requests), draws_of(role)
        return PodType(role.gpus, share, memory, requests, number, needs, eligible, best, draws=draws)

    def _number(self, requests: Requests) -> int:
        return self._requests.setdefault(requests, len(self._requests))

    def _derived(self, key: Hashable, base: PodType, requests: Requests, nodes: Flags) -> PodType:
        number, eligible = self._number(requests), base.eligible & nodes
        self._pod_types[key] = replace(base, requests=requests, devices=number, eligible=eligible)
        return self._pod_types[key]

    def outside(self, pod_type: PodType, windows: tuple[int, ...], closed: Flags) -> PodType:
        key = (pod_type, "windows", windows)
        return self._pod_types.get(key) or self._derived(key, pod_type, pod_type.requests, ~closed)

    def barred_from(self, pod_type: PodType, nodes: frozenset[str]) -> PodType:
        key = (pod_type, "aside", nodes)
        return self._pod_types.get(key) or self._derived(
            key, pod_type, pod_type.requests, ~self._cluster.named(nodes)
        )

    def loading(self, pod_type: PodType, loads: Loads) -> PodType:
        return self._pod_types.setdefault((pod_type, "loads", loads), replace(pod_type, loads=loads))

    def on_rails(self, pod_type: PodType, wanted: frozenset[str]) -> PodType:
        key = (pod_type, "rails", wanted)
        return self._pod_types.get(key) or self._derived(
            key, pod_type, requests_on_rails(self._cluster.layouts, pod_type, wanted), pod_type.eligible
        )

    def of_models(self, pod_type: PodType, models: frozenset[int]) -> PodType:
        key = (pod_type, "models", models)
        if key not in self._pod_types:
            names = {self._cluster.models[model] for model in models}
            requests = tuple(map(partial(_of_models, names), self._cluster.layouts, pod_type.requests))
            alone = min(models) if len(models) == 1 else None
            self._derived(key, replace(pod_type, model=alone), requests, self._cluster.with_model(names))
        return self._pod_types[key]

    def by_model(self, pod_type: PodType) -> tuple[PodType, ...]:
        each = (self.of_models(pod_type, frozenset([model])) for model in range(len(self._cluster.models)))
        return tuple(one for one in each if one.eligible.any())
