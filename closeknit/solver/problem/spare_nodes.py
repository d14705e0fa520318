"""The spares that gangs get by starting. Those that stand already only narrow the nodes of pod types."""

from typing import NamedTuple

from closeknit.numerics.arrays import Flags


class SpareNodes(NamedTuple):
    gang: int
    depth: int
    nodes: Flags
    """Its spares in each domain of that depth, should it get a pod there."""
    exempt: frozenset[int]
    """The gangs that may use them all the same."""
