"""The nodes that a job may use: by its partitions, features, reservation and node lists."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from closeknit.adapters.slurm.translation.features import ANY, AnyOf
from closeknit.adapters.slurm.translation.nodes import FEATURE, PARTITION, YES, SlurmNode, SlurmNodes


@dataclass(frozen=True)
class Reach:
    terms: tuple[frozenset[str], ...] = tuple(ANY)
    """A node has all the labels of one of these."""
    inside: frozenset[str] | None = None
    outside: frozenset[str] = frozenset()

    def with_features(self, features: AnyOf) -> "Reach":
        more = [frozenset(f"{FEATURE}{name}" for name in term) for term in features]
        return Reach(tuple(one | two for one in self.terms for two in more), self.inside, self.outside)

    def within(self, nodes: Collection[str]) -> "Reach":
        inside = frozenset(nodes) if self.inside is None else self.inside.intersection(nodes)
        return Reach(self.terms, inside, self.outside)

    def without(self, nodes: Collection[str]) -> "Reach":
        return Reach(self.terms, self.inside, self.outside.union(nodes))

    def admits(self, node: SlurmNode) -> bool:
        is_named = node.name not in self.outside and (self.inside is None or node.name in self.inside)
        return is_named and any(term <= node.labels.keys() for term in self.terms)

    @cached_property
    def selection(self) -> dict[str, Any]:
        """As the fields of a role."""
        names = [("In", self.inside), ("NotIn", self.outside or None)]
        fields = [
            {"key": "metadata.name", "operator": operator, "values": sorted(nodes) or [""]}
            for operator, nodes in names
            if nodes is not None
        ]
        common = frozenset.intersection(*self.terms)
        stated: dict[str, Any] = {"nodeSelector": dict.fromkeys(sorted(common), YES)}
        rest = ANY if common in self.terms else [term - common for term in self.terms]
        if fields or rest != ANY:
            needs = [[{"key": key, "operator": "Exists"} for key in sorted(term)] for term in rest]
            terms = [{"matchExpressions": one, "matchFields": fields} for one in needs]
            stated["nodeAffinity"] = {
                "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}
            }
        return stated


def reach_of(partitions: list[str], nodes: SlurmNodes) -> Reach:
    """Partitions that hold every node, or whose nodes no file gives, keep a job off none."""
    members = [nodes.partitions.get(name) for name in partitions]
    if not nodes.partitions or not partitions or any(len(own or ()) == len(nodes.by_name) for own in members):
        return Reach()
    return Reach(tuple(frozenset([f"{PARTITION}{name}"]) for name in partitions))
