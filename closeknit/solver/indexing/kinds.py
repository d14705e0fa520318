"""Work out each kind of pod once."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from closeknit.models import Role
from closeknit.models.units import thousandths
from closeknit.solver.devices.choice import best_points
from closeknit.solver.devices.layout import Request
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.rules import RULES, devices, rails, taints
from closeknit.solver.shapes import Kind
from closeknit.solver.tree import Flags


class Kinds:
    def __init__(self, cluster: Cluster, resources: list[str]) -> None:
        self._cluster, self._resources = cluster, resources
        self._nodes: dict[Hashable, tuple[Flags, Flags | None]] = {}
        self._requests: dict[tuple[Request, ...], int] = {}
        self._needs: dict[Hashable, tuple[tuple[int, int], ...]] = {}
        self._kinds: dict[Hashable, Kind] = {}

    def nodes(self, role: Role) -> tuple[Flags, Flags | None]:
        """The nodes that a role may use, and those that welcome it if not all do."""
        key = (tuple(role.node_selector.items()), role.node_affinity, role.tolerations)
        if key not in self._nodes:
            eligible = np.ones(self._cluster.tree.size, bool)
            for rule in RULES:
                if rule.nodes:
                    eligible &= rule.nodes(self._cluster, role)
            welcome = taints.welcoming(self._cluster, role)
            self._nodes[key] = eligible, None if welcome.all() else welcome
        return self._nodes[key]

    def needs(self, role: Role) -> tuple[tuple[int, int], ...]:
        key = tuple(role.resources.items())
        if key not in self._needs:
            asked = (thousandths(role.resources.get(name, 0)) for name in self._resources)
            self._needs[key] = tuple(need for need in enumerate(asked) if need[1])
        return self._needs[key]

    def of(self, role: Role) -> Kind:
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
        kind = self._kinds.get(key)
        if kind is None:
            kind = self._kinds[key] = self._new(role)
        return kind

    def _new(self, role: Role) -> Kind:
        cluster = self._cluster
        requests = tuple(devices.request(layout, role) for layout in cluster.layouts)
        eligible, needs = self.nodes(role)[0] & devices.suited(cluster, role), self.needs(role)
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
        number, draws = self._number(requests), devices.draws_of(role)
        return Kind(role.gpus, share, memory, requests, number, needs, eligible, best, draws=draws)

    def _number(self, requests: tuple[Request, ...]) -> int:
        return self._requests.setdefault(requests, len(self._requests))

    def _derived(self, key: Hashable, kind: Kind, requests: tuple[Request, ...], nodes: Flags) -> Kind:
        self._kinds[key] = replace(
            kind, requests=requests, devices=self._number(requests), eligible=kind.eligible & nodes
        )
        return self._kinds[key]

    def outside(self, kind: Kind, windows: tuple[int, ...], closed: Flags) -> Kind:
        key = (kind, "windows", windows)
        return self._kinds.get(key) or self._derived(key, kind, kind.requests, ~closed)

    def on_rails(self, kind: Kind, wanted: frozenset[str]) -> Kind:
        key = (kind, "rails", wanted)
        return self._kinds.get(key) or self._derived(
            key, kind, rails.confined(self._cluster.layouts, kind, wanted), kind.eligible
        )

    def of_models(self, kind: Kind, models: frozenset[int]) -> Kind:
        key = (kind, "models", models)
        if key not in self._kinds:
            names = {self._cluster.models[model] for model in models}
            requests = tuple(
                request._replace(
                    allowed=request.allowed & sum(1 << at for at, m in enumerate(layout.models) if m in names)
                )
                if layout.mixed
                else request
                for layout, request in zip(self._cluster.layouts, kind.requests, strict=True)
            )
            alone = min(models) if len(models) == 1 else None
            self._derived(key, replace(kind, model=alone), requests, self._cluster.with_model(names))
        return self._kinds[key]

    def by_model(self, kind: Kind) -> tuple[Kind, ...]:
        each = (self.of_models(kind, frozenset([model])) for model in range(len(self._cluster.models)))
        return tuple(one for one in each if one.eligible.any())
