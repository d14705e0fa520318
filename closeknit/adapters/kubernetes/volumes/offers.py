"""What a claim that waits for its first consumer can get, and what it gets once its node is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

Name = tuple[str, str]


class Volume(NamedTuple):
    size: float
    name: str
    nodes: frozenset[str]


@dataclass(frozen=True, eq=False)
class VolumeOffer:
    volumes: tuple[Volume, ...]
    """The pre-made ones, smallest first."""
    made_for: frozenset[str]
    """The nodes for which a provisioner can make one."""


def choose(offers: Mapping[Name, VolumeOffer], nodes: Mapping[Name, str]) -> dict[Name, Volume | None]:
    """A volume of its own for each claim at its node, or None to have one made. Others are left out.

    Claims with fewer volumes go first. That serves all if any way does, as long as the volumes of two claims
    are nested or apart.
    """
    chosen: dict[Name, Volume | None] = {}
    taken = set()
    order = sorted(nodes, key=lambda one: (nodes[one] in offers[one].made_for, len(offers[one].volumes)))
    for claim in order:
        offer, node = offers[claim], nodes[claim]
        volume = next((one for one in offer.volumes if node in one.nodes and one.name not in taken), None)
        if volume:
            taken.add(volume.name)
        if volume or node in offer.made_for:
            chosen[claim] = volume
    return chosen
