"""Work out each kind of pod once."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from closeknit.models import Role
from closeknit.models.units import thousandths
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.devices.choice import best_points
from closeknit.solver.problem.devices.layout import DeviceDemand
from closeknit.solver.problem.specs import PodType
from closeknit.solver.rules import RULES
from closeknit.solver.rules.devices import device_demand, draws_of, requests_on_rails, suited
from closeknit.solver.rules.nodes import welcoming


class PodTypes:
    def __init__(self, cluster: ClusterData, resources: list[str]) -> None:
        self._cluster, self._resources = cluster, resources
        self._nodes: dict[Hashable, tuple[Flags, Flags | None]] = {}
        self._requests: dict[tuple[DeviceDemand, ...], int] = {}
        self._needs: dict[Hashable, tuple[tuple[int, int], ...]] = {}
        self._pod_types: dict[Hashable, PodType] = {}

    def nodes(self, role: Role) -> tuple[Flags, Flags | None]:
        """The nodes that a role may use, and those that welcome it if not all do."""
        key = (tuple(role.node_selector.items()), role.node_affinity, role.tolerations)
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
        key = (
            *(
                role.gpus,
                role.gpu_choice,
                role.gpu_share,
                role.gpu_memory,
                role.gpu_models,
                role.min_nvlink_bandwidth,
                role.nics,
            ),
            *(role.device_requests, role.device_matches, role.node_affinity, role.tolerations),
            *vars(role.locality).values(),
            tuple(role.node_selector.items()),
            tuple(role.resources.items()),
            *role.gpu_resources.items(),
        )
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
                best = max(
                    best, best_points(cluster.layouts[at], cluster.layouts[at].full, requests[at].plain)
                )
        share, memory = thousandths(role.gpu_share or 0), role.gpu_memory or 0
        number, draws = self._number(requests), draws_of(role)
        return PodType(role.gpus, share, memory, requests, number, needs, eligible, best, draws=draws)

    def _number(self, requests: tuple[DeviceDemand, ...]) -> int:
        return self._requests.setdefault(requests, len(self._requests))

    def _derived(
        self, key: Hashable, pod_type: PodType, requests: tuple[DeviceDemand, ...], nodes: Flags
    ) -> PodType:
        self._pod_types[key] = replace(
            pod_type, requests=requests, devices=self._number(requests), eligible=pod_type.eligible & nodes
        )
        return self._pod_types[key]

    def outside(self, pod_type: PodType, windows: tuple[int, ...], closed: Flags) -> PodType:
        key = (pod_type, "windows", windows)
        return self._pod_types.get(key) or self._derived(key, pod_type, pod_type.requests, ~closed)

    def on_rails(self, pod_type: PodType, wanted: frozenset[str]) -> PodType:
        key = (pod_type, "rails", wanted)
        return self._pod_types.get(key) or self._derived(
            key, pod_type, requests_on_rails(self._cluster.layouts, pod_type, wanted), pod_type.eligible
        )

    def of_models(self, pod_type: PodType, models: frozenset[int]) -> PodType:
        key = (pod_type, "models", models)
        if key not in self._pod_types:
            names = {self._cluster.models[model] for model in models}
            requests = tuple(
                request._replace(
                    allowed=request.allowed & sum(1 << at for at, m in enumerate(layout.models) if m in names)
                )
                if layout.mixed
                else request
                for layout, request in zip(self._cluster.layouts, pod_type.requests, strict=True)
            )
            alone = min(models) if len(models) == 1 else None
            self._derived(key, replace(pod_type, model=alone), requests, self._cluster.with_model(names))
        return self._pod_types[key]

    def by_model(self, pod_type: PodType) -> tuple[PodType, ...]:
        each = (self.of_models(pod_type, frozenset([model])) for model in range(len(self._cluster.models)))
        return tuple(one for one in each if one.eligible.any())
