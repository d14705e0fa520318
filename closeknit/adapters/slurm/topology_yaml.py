"""Slurm's `topology.yaml`: a list of named topologies, of which the cluster's default is read."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from closeknit.adapters.core.source import Decoded, Part, SourceLocation
from closeknit.adapters.slurm import blocks, switches
from closeknit.adapters.slurm.lines import hosts
from closeknit.models.document import Document, Name
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NODES


class _SwitchEntry(Document):
    switch: Name
    children: str | None = None
    nodes: str | None = None


class _TreeSection(Document):
    switches: tuple[_SwitchEntry, ...]


class _BlockEntry(Document):
    block: Name
    nodes: str | None = None


class _BlockSection(Document):
    block_sizes: tuple[str, ...] = Field(default=(), alias="block_sizes")
    blocks: tuple[_BlockEntry, ...]


def _unless_empty(raw: object) -> object:
    """`scontrol show topoconf` writes every kind, and leaves those empty that a topology is not of."""
    return None if isinstance(raw, dict) and not any(raw.values()) else raw


_UNLESS_EMPTY = BeforeValidator(_unless_empty)
_Entry = TypeVar("_Entry")


class _TopologyEntry(Document):
    topology: Name
    cluster_default: bool = Field(default=False, alias="cluster_default")
    enable_one_node_select: bool = Field(default=False, alias="enable_one_node_select")
    """It chooses among Slurm's own searches, and says nothing of the network."""
    tree: Annotated[_TreeSection | None, _UNLESS_EMPTY] = None
    block: Annotated[_BlockSection | None, _UNLESS_EMPTY] = None
    flat: Any = None
    ring: Annotated[Any, _UNLESS_EMPTY] = None
    torus3d: Annotated[Any, _UNLESS_EMPTY] = None


def recognises(document: Decoded) -> bool:
    entries = document.value if isinstance(document.value, list) else []
    return any(isinstance(entry, dict) and isinstance(entry.get("topology"), str) for entry in entries)


def read(documents: list[Decoded]) -> list[Part]:
    return [part for document in documents for part in _default_of(document)]


def _default_of(document: Decoded) -> Iterator[Part]:
    entries = [document.at(position) for position in range(len(document.value))]
    topologies = [entry.parse(_TopologyEntry) for entry in entries]
    chosen = next((position for position, one in enumerate(topologies) if one.cluster_default), 0)
    entry, topology = entries[chosen], topologies[chosen]
    whole = entry.locate(())
    if len(topologies) > 1:
        whole.warn(
            f"of the {len(topologies)} topologies, only {quoted(topology.topology)} is read."
            " To read another, make that the first with cluster_default: true."
        )
    kinds = [kind for kind in ("tree", "block", "flat", "ring", "torus3d") if getattr(topology, kind)]
    if len(kinds) > 1:
        raise whole.error(f"has both {kinds[0]} and {kinds[1]}. A topology is of one kind.")
    if topology.tree:
        yield switches.part_of([_switches(entry, topology.tree)], whole)
    elif topology.block:
        sizes = dict.fromkeys(topology.block.block_sizes, entry.locate(("block", "block_sizes")))
        yield blocks.part_of(list(_blocks(entry, topology.block)), sizes, whole)
    elif topology.ring or topology.torus3d:
        raise whole.error(blocks.NO_RINGS)
    elif topology.flat or topology.flat == {}:
        whole.warn("is flat, so it gives no nodes and no levels")
    else:
        raise whole.error("needs one of tree, block and flat. Is the file cut off?")


def _located(listed: Decoded, entries: Iterable[_Entry]) -> Iterator[tuple[SourceLocation, _Entry]]:
    """Finding a line reads the file again, so the entries of a list are told apart by their places alone."""
    whole = listed.locate(())
    return ((SourceLocation(whole.file, None, (*whole.place, at)), one) for at, one in enumerate(entries))


def _switches(entry: Decoded, tree: _TreeSection) -> Iterator[switches.Switch]:
    for location, switch in _located(entry.at("tree", "switches"), tree.switches):
        nodes, children = hosts(location, switch.nodes), hosts(location, switch.children)
        is_bare = switch.nodes is switch.children is None
        yield switches.Switch(switch.switch, nodes, children, location, is_bare)


def _blocks(entry: Decoded, form: _BlockSection) -> Iterator[blocks.Block]:
    listed = 0
    for location, block in _located(entry.at("block", "blocks"), form.blocks):
        nodes = hosts(location, block.nodes)
        if (listed := listed + len(nodes)) > MAX_NODES:
            raise location.error(f"takes the round past its limit of {MAX_NODES:,} nodes", "pastLimit")
        yield blocks.Block(block.block, nodes, location)
