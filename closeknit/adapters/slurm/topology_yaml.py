"""Slurm's `topology.yaml`: a list of named topologies, of which the cluster's default is read."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from closeknit.adapters.core.source import Decoded, Part, SourceLocation
from closeknit.adapters.slurm import blocks as slurm_blocks
from closeknit.adapters.slurm import switches as slurm
from closeknit.adapters.slurm.lines import hosts
from closeknit.models.document import Document, Name
from closeknit.models.errors import Place, quoted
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


def _entry(document: Decoded, position: int) -> Decoded:
    return Decoded(document.value[position], lambda place: document.locate((position, *place)))


def _default_of(document: Decoded) -> Iterator[Part]:
    entries = [_entry(document, position) for position in range(len(document.value))]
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
        yield slurm.part_of([_switches(entry, topology.tree)], whole)
    elif topology.block:
        sizes = dict.fromkeys(topology.block.block_sizes, entry.locate(("block", "block_sizes")))
        yield slurm_blocks.part_of(list(_blocks(entry, topology.block)), sizes, whole)
    elif topology.ring or topology.torus3d:
        raise whole.error(slurm_blocks.NO_RINGS)
    elif topology.flat or topology.flat == {}:
        whole.warn("is flat, so it gives no nodes and no levels")
    else:
        raise whole.error("needs one of tree, block and flat. Is the file cut off?")


def _spots(entry: Decoded, place: Place, count: int) -> Iterator[SourceLocation]:
    """Finding a line reads the file again, so the entries of a list are told apart by their places alone."""
    listed = entry.locate(place)
    return (SourceLocation(listed.file, None, (*listed.place, position)) for position in range(count))


def _switches(entry: Decoded, tree: _TreeSection) -> Iterator[slurm.Switch]:
    for spot, switch in zip(
        _spots(entry, ("tree", "switches"), len(tree.switches)), tree.switches, strict=True
    ):
        nodes, children = hosts(spot, switch.nodes), hosts(spot, switch.children)
        yield slurm.Switch(switch.switch, nodes, children, spot, switch.nodes is switch.children is None)


def _blocks(entry: Decoded, form: _BlockSection) -> Iterator[slurm_blocks.Block]:
    listed = 0
    for spot, block in zip(_spots(entry, ("block", "blocks"), len(form.blocks)), form.blocks, strict=True):
        nodes = hosts(spot, block.nodes)
        if (listed := listed + len(nodes)) > MAX_NODES:
            raise spot.error(f"takes the round past its limit of {MAX_NODES:,} nodes")
        yield slurm_blocks.Block(block.block, nodes, spot)
