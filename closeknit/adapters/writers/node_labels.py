"""The network as node labels. They are `kubectl label` commands, since applying a Node could create it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from closeknit.adapters.core.source import warn
from closeknit.adapters.fabric import names
from closeknit.adapters.writers.branches import distinct_names, tiers, tree_of
from closeknit.models import InputError, Node, Round
from closeknit.models.errors import quoted

PREFIX = "topology.closeknit.io/"
SIDE_PREFIX = "side.topology.closeknit.io/"

_DNS = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*"
_EXPORTED = re.compile(f"(?:{re.escape(PREFIX)}|{re.escape(SIDE_PREFIX)})[A-Za-z0-9_.-]+")
_LONGEST = 63
_NODES_PER_COMMAND = 200


def write_node_labels(round: Round) -> str:
    """Each node ends with these labels of ours, and no others."""
    nodes = kubernetes_nodes(round)
    labels: dict[str, dict[str, str]] = {node.name: {} for node in nodes}
    keys: dict[str, str] = {}
    # Read beside a newer network, an earlier export's tree counts as side levels.
    side_levels = [level for level in round.side_levels if not level.startswith(PREFIX)]
    for prefix, levels in ((PREFIX, round.levels), (SIDE_PREFIX, side_levels)):
        for row in reversed(tiers(tree_of(nodes, levels))):
            level = row[0].level
            key = prefix + (_legal(_legal(level.rpartition("/")[2])[:_LONGEST]) or "level")
            if keys.setdefault(key, level) != level:
                cause = f"the levels {quoted(keys[key])} and {quoted(level)} would share the label {key}"
                raise InputError(cause)
            named = distinct_names([[branch for branch in row if not branch.is_lone]], _legal, _LONGEST)
            for branch, value in named.items():
                for name in branch.nodes:
                    labels[name][key] = value
    alike = defaultdict(list)
    for node in nodes:
        own = labels[node.name]
        stale = sorted({*keys, *filter(_EXPORTED.fullmatch, node.labels)} - own.keys())
        changes = [*(f"{key}={value}" for key, value in own.items()), *(f"{key}-" for key in stale)]
        alike[" ".join(changes)].append(node.name)
    lines = [
        f"kubectl label --overwrite node {batch} {changes}"
        for changes, group in alike.items()
        for batch in _batches(group)
    ]
    if nodes and not any(_EXPORTED.fullmatch(key) for node in nodes for key in node.labels):
        lines += _removal_of_other_levels(list(keys), list(labels))
    return "".join(f"{line}\n" for line in lines)


def _removal_of_other_levels(keys: Sequence[str], nodes: Sequence[str]) -> list[str]:
    """The files do not show which levels an earlier export had, so the cluster is asked."""
    every_key = r"""'{{range .items}}{{range $key, $_ := .metadata.labels}}{{$key}}-{{"\n"}}{{end}}{{end}}'"""
    ours = f"grep -e '^{PREFIX}' -e '^{SIDE_PREFIX}'"
    others = "grep -vxF " + " ".join(f"-e {key}-" for key in keys)
    asking = f"gone=$(kubectl get nodes -o go-template --template {every_key} | {ours} | {others} | sort -u)"
    return [asking, *(f'[ -z "$gone" ] || kubectl label node {batch} $gone' for batch in _batches(nodes))]


def _batches(nodes: Sequence[str]) -> list[str]:
    return [" ".join(nodes[at : at + _NODES_PER_COMMAND]) for at in range(0, len(nodes), _NODES_PER_COMMAND)]


def kubernetes_nodes(round: Round) -> Sequence[Node]:
    """In lower case, as a kubelet registers them. Those that no cluster could have are left out."""
    if not round.levels and not round.side_levels:
        raise InputError("the files describe no network, so there is nothing to export")
    nodes: dict[str, Node] = {}
    others = []
    for node in round.nodes:
        name = node.name.lower()
        if re.fullmatch(_DNS, name) and name not in nodes:
            nodes[name] = node.replace(name=name)
        else:
            others.append(node.name)
    if others:
        warn(f"Kubernetes allows no such names as {names.some(others, 'the nodes')}. They are left out.")
    return list(nodes.values())


def _legal(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip("-_.")
