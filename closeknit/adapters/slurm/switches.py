"""Slurm's tree of switches, from `topology.conf` or `scontrol show topology`.

Switches that list nodes are the level `leaf`, and those above are `spine`, `core`, `tier4` and so on.

- No gang spans several roots: the top level is then the round's `boundary`.
- Of branches of uneven depth, a short one keeps its top switch's name on the way up.
- The parents of one switch are one domain: `s1+3` is `s1` and three others. If none of them reaches all of
  it, there is a warning.
- A node under two leaves counts under the first, and one under none as far from all others, with a warning.
- Where switches list each other in a circle, tiers are taken from each one's distance to the nodes, with a
  warning.
- A switch that is undefined, or defined twice, is an error.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from closeknit.adapters.core.source import Part, SourceLocation, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.fabric.part import part_of_slurm_tree
from closeknit.adapters.fabric.tree import FabricTree
from closeknit.adapters.slurm.lines import at, hosts, lines, settings
from closeknit.models import hostlist
from closeknit.models.errors import quoted, unknown
from closeknit.models.limits import MAX_NODES

MAX_LISTED_NAMES = 10 * MAX_NODES
"""`scontrol` lists each node again under every switch above it."""
LEVELS_COMMENT = "# closeknit levels:"
"""Names the tiers, widest first. A root that it leaves out only says that the rest are linked."""

_KEYS = ("SwitchName", "Nodes", "Switches", "Level", "LinkSpeed")
_LEVELS = re.compile(rf"^{LEVELS_COMMENT}(.*)", re.MULTILINE)
_SWITCH = re.compile(r"^[^\n#]*?\bSwitchName[^\S\n]*=", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Switch:
    name: str
    nodes: tuple[str, ...]
    children: tuple[str, ...]
    location: SourceLocation = field(compare=False)
    is_bare: bool = False
    """It has only a name, as a leaf has until dynamic nodes join it."""


def recognises(text: Text) -> bool:
    return not looks_structured(text) and _SWITCH.search(text.content) is not None


def read(texts: list[Text]) -> list[Part]:
    comment = _LEVELS.search(texts[0].content)
    return [part_of(map(_defined_in, texts), texts[0].at(), comment[1].split() if comment else [])]


def part_of(files: Iterable[Iterable[Switch]], whole: SourceLocation, levels: Sequence[str] = ()) -> Part:
    from closeknit.adapters.fabric.tiers import reduce_to_tiers  # networkx is slow to import

    switches = _switches(files)
    homes = _homes(switches)
    _check_references(switches, homes)
    if not homes:
        raise whole.error("no switch lists any Nodes")
    links = [(switch.name, child) for switch in switches.values() for child in switch.children]
    try:
        tiers = reduce_to_tiers(list(dict.fromkeys(leaf.name for leaf in homes.values())), links)
    except ValueError as error:
        raise whole.error(str(error)) from None
    if tiers.cycle:
        switches[tiers.cycle[0]].location.warn(
            f"the switches {quoted(','.join(tiers.cycle))} list each other in a circle,"
            " so levels are taken from each switch's distance to the nodes"
        )
    if tiers.loose:
        switches[tiers.loose[0]].location.warn(
            f"{quoted(tiers.loose[0])} shares only some of its switches with others of its tier."
            " They count as one domain, though none of them reaches all of it."
        )
    paths = {node: tiers.paths[leaf.name] for node, leaf in homes.items()}
    tree = FabricTree(tiers.levels, paths, tiers.boundary)
    return part_of_slurm_tree(
        _renamed(tree, levels, whole), whole, lambda node: at(homes[node].location, "Nodes")
    )


def _renamed(tree: FabricTree, levels: Sequence[str], whole: SourceLocation) -> FabricTree:
    if not levels:
        return tree
    if len(set(levels)) < len(levels) or len(tree.levels) - len(levels) not in (0, tree.boundary is None):
        cause = f"the comment that names the levels does not fit {len(tree.levels)} tiers, and is not used"
        whole.warn(cause)
        return tree
    name_of = dict(zip(tree.levels[-len(levels) :], levels, strict=True))
    paths = {node: {name_of[old]: path[old] for old in name_of} for node, path in tree.hosts.items()}
    return FabricTree(tuple(levels), paths, levels[0] if tree.boundary else None)


def _switches(files: Iterable[Iterable[Switch]]) -> dict[str, Switch]:
    switches: dict[str, Switch] = {}
    listed = 0
    for file in files:
        here: dict[str, Switch] = {}
        for switch in file:
            listed += 1 + len(switch.nodes) + len(switch.children)
            if listed > MAX_LISTED_NAMES:
                cause = f"the switches list more than the limit of {MAX_LISTED_NAMES:,} names"
                raise switch.location.error(cause, "pastLimit")
            if (first := here.setdefault(switch.name, switch)) is not switch:
                line = f", on line {first.location.line}" if first.location.line else ""
                raise switch.location.error(
                    f"there is already a switch {quoted(first.name)}{line}", "duplicate"
                )
            if _below(first := switches.setdefault(switch.name, switch)) != _below(switch):
                cause = f"contradicts what {first.location} says for switch {quoted(first.name)}"
                raise switch.location.error(cause, "conflict")
    return switches


def _below(switch: Switch) -> set[str]:
    return set(switch.children or switch.nodes)


def _defined_in(text: Text) -> Iterator[Switch]:
    for location, line in lines(text):
        stated = settings(location, line, _KEYS)
        if "SwitchName" not in stated:
            raise location.error("has no SwitchName. To continue the line above, end that with a backslash.")
        names, nodes, children = (hosts(at(location, key), stated.get(key)) for key in _KEYS[:3])
        if not names or (len(names) > 1 and not children):
            raise at(location, "SwitchName").error("must be one name. Give each leaf a line of its own.")
        is_bare = not stated.keys() & {"Nodes", "Switches", "Level"}
        yield from (Switch(name, nodes, children, location, is_bare) for name in names)


def _homes(switches: dict[str, Switch]) -> dict[str, Switch]:
    """Each node's leaf: the first that lists it."""
    homes: dict[str, Switch] = {}
    again: dict[str, Switch] = {}
    for leaf in (switch for switch in switches.values() if not switch.children):
        for node in leaf.nodes:
            if homes.setdefault(node, leaf) is not leaf:
                again.setdefault(node, leaf)
        if len(homes) > MAX_NODES:
            raise at(leaf.location, "Nodes").error(
                f"takes the round past its limit of {MAX_NODES:,} nodes", "pastLimit"
            )
    if again:
        node, leaf = next(iter(again.items()))
        more = f" The same goes for {len(again) - 1:,} more of the nodes." if len(again) > 1 else ""
        at(leaf.location, "Nodes").warn(
            f"node {quoted(node)} is under both {homes[node].name} and {leaf.name}."
            f" It counts under the first.{more}"
        )
    return homes


def _check_references(switches: dict[str, Switch], homes: dict[str, Switch]) -> None:
    for last in list(switches.values())[-1:]:
        if last.is_bare and not any(last.name in switch.children for switch in switches.values()):
            raise last.location.error("a switch needs Nodes or Switches, or a parent. Is the file cut off?")
    for switch in switches.values():
        for child in switch.children:
            if child not in switches:
                cause = unknown("switch", child, switches, "switches")
                listing = at(switch.location, "Switches")
                raise listing.error(f"{cause} Is a line missing, or the file cut off?")
    for switch in switches.values():
        if strays := [node for node in switch.nodes if node not in homes]:
            raise at(switch.location, "Nodes").error(
                f"no leaf holds {quoted(hostlist.compress(strays))}. A switch with Switches has no nodes"
                " of its own. Is a line missing, or the file cut off?"
            )
