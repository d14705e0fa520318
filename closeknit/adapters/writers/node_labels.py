"""The network as node labels. They are `kubectl label` commands, since applying a Node could create it."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence

from closeknit.adapters.fabric import names
from closeknit.adapters.source import InputWarning
from closeknit.adapters.writers.branches import distinct_names, tiers, tree_of
from closeknit.models import InputError, Node, Round
from closeknit.models.errors import quoted

PREFIX = "topology.closeknit.io/"
SIDE_PREFIX = "side.topology.closeknit.io/"

_DNS = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*"
_LONGEST = 63
_NODES_PER_COMMAND = 200


def write_node_labels(round: Round) -> str:
    nodes = kubernetes_nodes(round)
    labels: dict[str, list[str]] = defaultdict(list)
    keys: dict[str, str] = {}
    for prefix, levels in ((PREFIX, round.levels), (SIDE_PREFIX, round.side_levels)):
        for row in reversed(tiers(tree_of(nodes, levels))):
            level = row[0].level
            key = prefix + (_legal(_legal(level.rpartition("/")[2])[:_LONGEST]) or "level")
            if keys.setdefault(key, level) != level:
                raise InputError(
                    f"the levels {quoted(keys[key])} and {quoted(level)} would share the label {key}"
                )
            named = distinct_names([[branch for branch in row if not branch.is_lone]], _legal, _LONGEST)
            for branch, value in named.items():
                for node in branch.nodes:
                    labels[node].append(f"{key}={value}")
    alike = defaultdict(list)
    for name in (node.name for node in nodes if node.name in labels):
        alike[" ".join(labels[name])].append(name)
    return "".join(
        f"kubectl label --overwrite node {' '.join(group[start : start + _NODES_PER_COMMAND])} {settings}\n"
        for settings, group in alike.items()
        for start in range(0, len(group), _NODES_PER_COMMAND)
    )


def kubernetes_nodes(round: Round) -> Sequence[Node]:
    """In lower case, as a kubelet registers them. Those that no cluster could have are left out."""
    if not round.levels and not round.side_levels:
        raise InputError("the files describe no network, so there is nothing to export")
    nodes: dict[str, Node] = {}
    others = []
    for node in round.nodes:
        name = node.name.lower()
        if re.fullmatch(_DNS, name) and name not in nodes:
            nodes[name] = node.model_copy(update={"name": name})
        else:
            others.append(node.name)
    if others:
        cause = f"Kubernetes allows no such names as {names.some(others, 'the nodes')}. They are left out."
        warnings.warn(cause, InputWarning, stacklevel=1)
    return list(nodes.values())


def _legal(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-_.")
