"""The network as Volcano's HyperNodes."""

import re

from closeknit.adapters.core.source import warn
from closeknit.adapters.writers.branches import distinct_names, tiers, tree_of
from closeknit.adapters.writers.node_labels import kubernetes_nodes
from closeknit.adapters.writers.serial import serialise
from closeknit.models import Round

_LONGEST = 63
_FOR_PRUNING = {"app.kubernetes.io/managed-by": "closeknit"}


def write_hypernodes(round: Round) -> str:
    """Tier 1 is the narrowest level. A node that is off the network is in none."""
    nodes, levels = kubernetes_nodes(round), round.levels or round.side_levels
    if round.levels and round.side_levels:
        warn(f"HyperNodes are one tree, with no place for the side levels {', '.join(round.side_levels)}")
    rows = tiers([top for top in tree_of(nodes, levels) if not top.is_lone])
    name_of = distinct_names(rows, lambda name: re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-"), _LONGEST)
    documents = []
    for branch, name in ((branch, name_of[branch]) for row in rows for branch in row):
        kind = "HyperNode" if branch.children else "Node"
        members = [name_of[child] for child in branch.children] or branch.nodes
        spec = {
            "tier": branch.height,
            "tierName": branch.level,
            "members": [{"type": kind, "selector": {"exactMatch": {"name": member}}} for member in members],
        }
        metadata = {"name": name, "labels": _FOR_PRUNING}
        head = {"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": metadata}
        documents.append(serialise(head | {"spec": spec}, "yaml"))
    return "---\n".join(documents)
