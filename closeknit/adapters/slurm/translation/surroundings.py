"""What the files that are not Slurm's listings say of the same cluster."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from closeknit.adapters.core.source import Part
from closeknit.adapters.fabric.part import FabricPart
from closeknit.models import NODE, Machine, Round, hostlist
from closeknit.models.limits import MAX_NODES


class Surroundings:
    def __init__(self, parts: Sequence[Part]) -> None:
        outlines = [part.outline for part in parts]
        trees = [(part.is_blocks, part.fabric.tree(())) for part in parts if isinstance(part, FabricPart)]
        switched = [tree.levels for is_blocks, tree in trees if not is_blocks] + [
            one.levels for one in outlines
        ]
        self.leaf = next((level for levels in switched for level in reversed(levels) if level != NODE), None)
        """The level of the switches that nodes are cabled to."""
        self.blocks = {
            level: max(Counter(path[level] for path in tree.hosts.values()).values())
            for is_blocks, tree in trees
            for level in (reversed(tree.levels) if is_blocks else ())
        }
        """The nodes in the largest domain of each level of blocks, narrowest first."""
        self.queues = {queue.name for one in outlines for queue in one.queues}
        self.machines = _machines(outlines, [host for _, tree in trees for host in tree.hosts])
        """By node. Where a round gives none, it is what a node that no file lists would be."""
        self.default_machine = self.machines.pop("", None)


def _machines(outlines: Sequence[Round], hosts: Sequence[str]) -> dict[str, Machine]:
    named = {name: machine for one in outlines for name, machine in one.machines.items()}
    default = next((one.default_machine for one in outlines if one.default_machine in named), None)
    together = Round().replace(machines=named, default_machine=default)
    found = dict.fromkeys(["", *hosts], named[default]) if default else {}
    with suppress(ValueError, KeyError):  # the merge says where
        for node in (node for one in outlines for node in one.nodes):
            if machine := together.machine_of(node):
                found |= dict.fromkeys(hostlist.expand(node.name, MAX_NODES - len(found)), machine)
    return found
