"""A network as a reader hands it to the merge, which knows the nodes to lay it over."""

from collections.abc import Callable
from dataclasses import dataclass

from closeknit.adapters.core.source import Part, SourceLocation
from closeknit.adapters.fabric.tree import Fabric, FabricTree
from closeknit.adapters.fabric.wiring import Wiring


@dataclass(frozen=True, kw_only=True)
class FabricPart(Part):
    fabric: Fabric
    where: Callable[[str], SourceLocation]
    """Where a host is listed."""
    is_blocks: bool = False
    """Beside a tree of switches, its levels are side levels."""
    is_slurms: bool = False
    """So Slurm runs the cluster, unless Kubernetes lists its nodes."""


def part_of_slurm_tree(
    tree: FabricTree, whole: SourceLocation, where: Callable[[str], SourceLocation], is_blocks: bool = False
) -> FabricPart:
    fabric = Fabric(tree.hosts, lambda nodes: tree)
    return FabricPart(
        {}, lambda place: whole, fabric=fabric, where=where, is_blocks=is_blocks, is_slurms=True
    )


def part_of_wiring(wiring: Wiring, whole: SourceLocation) -> FabricPart:
    from closeknit.adapters.fabric.reduction import fabric_of  # networkx is slow to import

    return FabricPart({}, lambda place: whole, fabric=fabric_of(wiring), where=lambda host: whole)
