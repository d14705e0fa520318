"""What every description of a network comes to, and how that is laid over a cluster's nodes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace

from closeknit.adapters.fabric import names


@dataclass(frozen=True)
class FabricTree:
    levels: tuple[str, ...]
    """Widest first."""
    hosts: dict[str, dict[str, str]]
    """Each host's domain at every level. Hosts of one leaf share the mapping."""
    boundary: str | None = None
    costs: dict[str, int] = field(default_factory=dict)
    """The round's `levelCosts`."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fabric:
    hosts: Collection[str]
    tree: Callable[[Collection[str]], FabricTree]
    """Takes the hosts that are known to be nodes. The cables of the others never join two nodes' leaves."""


def lay_over(fabric: Fabric, nodes: Iterable[str]) -> FabricTree:
    """The tree of just these nodes, under their own names. Those that the fabric lacks are left out.

    Its warnings name the hosts that are not nodes. If no host is a node, it has no levels.
    """
    node_of = names.match(fabric.hosts, nodes)
    if not node_of:
        hosts = names.some(list(fabric.hosts), "its hosts")
        return FabricTree((), {}, warnings=(f"the fabric is not used, since no node is named like {hosts}",))
    tree = fabric.tree(node_of)
    warnings = tree.warnings
    if others := [host for host in tree.hosts if host not in node_of]:
        warnings += (f"no node is named like {names.some(others, 'the hosts')}. They are left out.",)
    hosts_by_node = {node_of[host]: domains for host, domains in tree.hosts.items() if host in node_of}
    return replace(tree, hosts=hosts_by_node, warnings=warnings)


def off_the_fabric(nodes: list[str]) -> str:
    return f"the fabric lacks {names.some(nodes, 'the nodes')}. Each counts as far from every other node."
