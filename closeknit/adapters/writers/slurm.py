"""For Slurm: a gang's node list and host file, and the network as `topology.conf`."""

import re
from collections.abc import Iterable, Mapping

from closeknit.adapters.core.source import warn
from closeknit.adapters.slurm.records import TASKS_PER_NODE
from closeknit.adapters.slurm.switches import LEVELS_COMMENT
from closeknit.adapters.writers.branches import distinct_names, tiers, tree_of
from closeknit.adapters.writers.hostfile import in_rank_order, whole_gangs
from closeknit.models import InputError, Plan, Round, hostlist
from closeknit.models.errors import quoted

_ILLEGAL = re.compile(r"[^A-Za-z0-9_.-]+")
_LONGEST = 64


def write_node_lists(round: Round, plan: Plan, only: str | None = None) -> str:
    """For each gang that the plan changes, its name, a tab and its nodes. For `only`, just the nodes."""
    lines = []
    for gang, pods in whole_gangs(round, plan, only):
        nodes = _listed(dict.fromkeys(pod.node for pod in in_rank_order(gang, pods)))
        lines.append(f"{gang.name}\t{nodes}\n" if only is None else f"{nodes}\n")
    return "".join(lines)


def write_slurm_hostfile(round: Round, plan: Plan, only: str | None = None) -> str:
    """For `SLURM_HOSTFILE`: the node of each task, in rank order, which a node list cannot keep."""
    lines = []
    for gang, pods in whole_gangs(round, plan, only):
        tasks = {role.name: _tasks_per_pod(gang.labels_of(role)) for role in gang.roles}
        lines += [_listed([pod.node]) for pod in in_rank_order(gang, pods) for _ in range(tasks[pod.role])]
    return "".join(f"{line}\n" for line in lines)


def _tasks_per_pod(labels: Mapping[str, str]) -> int:
    if not re.fullmatch("[1-9][0-9]{0,3}", stated := labels.get(TASKS_PER_NODE, "1")):
        raise InputError(f"the label {TASKS_PER_NODE} must be a number from 1 to 9999, not {quoted(stated)}")
    return int(stated)


def write_topology_conf(round: Round) -> str:
    """The tree form. Slurm lets no job span two roots, so there are several only at a boundary."""
    if round.side_levels:
        warn(f"a tree of switches has no place for the side levels {', '.join(round.side_levels)}")
    if not round.levels:
        return f"SwitchName=all Nodes={_listed(node.name for node in round.nodes)}\n"
    levels = round.levels
    rows = tiers(tree_of(round.nodes, levels))
    if round.boundary in levels:
        levels = levels[levels.index(round.boundary) :]
        del rows[len(levels) :]
    name_of = distinct_names(rows, lambda name: _ILLEGAL.sub("-", name).strip("-"), _LONGEST)
    lines = [f"{LEVELS_COMMENT} {' '.join(levels)}"] if " " not in "".join(levels) else []
    for branch in (branch for row in rows for branch in row):
        below = [name_of[child] for child in branch.children]
        key = "Switches" if below else "Nodes"
        lines.append(f"SwitchName={name_of[branch]} {key}={_listed(below or branch.nodes)}")
    if len(rows[-1]) > 1 and round.boundary is None:
        root = "root"
        while root in name_of.values():
            root += "_"
        lines.append(f"SwitchName={root} Switches={_listed(name_of[top] for top in rows[-1])}")
    return "".join(f"{line}\n" for line in lines)


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    for name in filter(_ILLEGAL.search, names):
        raise InputError(f"Slurm cannot name the node {quoted(name)}")
    return hostlist.compress(names)
