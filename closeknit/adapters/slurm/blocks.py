"""Slurm's blocks, from `topology.conf` or `scontrol show topology`.

Blocks are the level `block`, and each further size of `BlockSizes` is one such as `block8`. Without that line
the sizes are Slurm's. If another file has switches, those count the hops, and the blocks are `sideLevels`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from closeknit.adapters.core.source import Part, SourceLocation, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.fabric.names import joint_name
from closeknit.adapters.fabric.part import part_of_slurm_tree
from closeknit.adapters.fabric.tree import FabricTree
from closeknit.adapters.slurm.lines import at, hosts, lines, settings
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_LEVELS, MAX_NODES

NO_RINGS = "Slurm's rings and tori are not supported. Write their domains under `nodes` in a round."

_KEYS = ("BlockName", "Nodes", "BlockSizes", "BlockIndex", "BlockSize", "AggregatedBlock")
_DEFAULT_LEVELS = 5
_SIGN = re.compile(r"^[^\n#]*?\b(?:BlockName|BlockSizes|RingName)[^\S\n]*=", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    name: str
    nodes: tuple[str, ...]
    location: SourceLocation


def recognises(text: Text) -> bool:
    return not looks_structured(text) and _SIGN.search(text.content) is not None


def read(texts: list[Text]) -> list[Part]:
    blocks: list[Block] = []
    sizes: dict[str, SourceLocation] = {}
    listed = 0
    for location, line in (line for text in texts for line in lines(text)):
        if re.search(r"(?i)\bRingName\s*=", line):
            raise location.error(NO_RINGS)
        if re.search(r"(?i)\bSwitchName\s*=", line):
            cause = "a file holds either blocks or switches. Put the switches in a file of their own."
            raise location.error(cause)
        stated = settings(location, line, _KEYS)
        for key in stated.keys() & {"BlockSizes", "BlockSize"}:
            sizes |= dict.fromkeys(stated[key].split(","), at(location, key))
        if "BlockName" in stated:
            nodes = hosts(at(location, "Nodes"), stated.get("Nodes"))
            blocks.append(Block(stated["BlockName"], nodes, location))
            if (listed := listed + len(nodes)) > MAX_NODES:
                raise location.error(f"takes the round past its limit of {MAX_NODES:,} nodes", "pastLimit")
        elif not stated.keys() & {"BlockSizes", "AggregatedBlock"}:
            raise location.error("has no BlockName. To continue the line above, end that with a backslash.")
    return [part_of(blocks, sizes, texts[0].at())]


def part_of(blocks: Sequence[Block], sizes: dict[str, SourceLocation], whole: SourceLocation) -> Part:
    """A larger block is an aligned run of blocks in the order of the file. Empty ones keep their place."""
    runs = _runs(sizes) if sizes else _default_runs(blocks)
    names = [block.name for block in blocks]
    joined: dict[str, list[str]] = {}
    for level, run in runs.items():
        joined[level] = [joint_name(names[i : i + run]) for i in range(0, len(names), run)]
    seen: dict[str, Block] = {}
    homes: dict[str, Block] = {}
    domains: dict[str, dict[str, str]] = {}
    for position, block in enumerate(blocks):
        if seen.setdefault(block.name, block) is not block:
            cause = f"there is already a block {quoted(block.name)}, at {seen[block.name].location}"
            raise block.location.error(cause, "duplicate")
        path = {level: joined[level][position // run] for level, run in runs.items()}
        for node in block.nodes:
            if homes.setdefault(node, block) is not block:
                cause = f"node {quoted(node)} is already in block {quoted(homes[node].name)}"
                raise block.location.error(cause)
            domains[node] = path
    if not homes:
        raise whole.error("no block lists any nodes")
    tree = FabricTree(tuple(runs), domains)
    return part_of_slurm_tree(tree, whole, lambda node: homes[node].location, is_blocks=True)


def _default_runs(blocks: Sequence[Block]) -> dict[str, int]:
    """Slurm pairs blocks, and then pairs, until one holds them all. The first with nodes gives the size."""
    base = next((len(block.nodes) for block in blocks if block.nodes), 0)
    powers = range(min(_DEFAULT_LEVELS - 1, (len(blocks) - 1).bit_length()), 0, -1)
    return {f"block{base << power}": 1 << power for power in powers} | {"block": 1}


def _runs(sizes: dict[str, SourceLocation]) -> dict[str, int]:
    """For each level, widest first, how many blocks make one of its domains."""
    runs = {"block": 1}
    base = 0
    for typed, location in sizes.items():
        if not re.fullmatch(r"0*[1-9][0-9]{0,8}", typed):
            raise location.error(f"{quoted(typed)} is not a number of nodes")
        base = base or int(typed)
        run, rest = divmod(int(typed), base)
        if rest or run.bit_count() != 1:
            raise location.error(f"{typed} is not the first size, {base}, times a power of two")
        if run > 1:
            runs[f"block{int(typed)}"] = run
        if len(runs) > MAX_LEVELS:
            raise location.error(f"makes more than the limit of {MAX_LEVELS} levels", "pastLimit")
    return dict(sorted(runs.items(), key=lambda level: -level[1]))
