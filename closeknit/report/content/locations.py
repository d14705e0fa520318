"""Where some pods are, in few words."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from closeknit.models import Gang, Machine, Pod, Round, hostlist
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.hops import hops
from closeknit.state.gangs.pods import look_up

_DIGITS = re.compile(r"([0-9]+)")


class PodLocator:
    def __init__(self, round: Round) -> None:
        self._round, self._cluster = round, Cluster(round)

    def hops(self, gang: Gang, pods: Iterable[Pod]) -> int:
        return hops(self._cluster, look_up(gang, pods, self._cluster.sites))[0]

    def domains(self, pods: Iterable[Pod]) -> str:
        """The narrowest domain that holds them all, and how many of the narrowest level they span."""
        cluster, levels = self._cluster, self._round.levels
        sites = [cluster.sites[pod.node] for pod in pods]
        used = [cluster.domains(sites, level) for level in levels]
        if not used:
            return ""
        shared = [min(column) for column in used if len(column) == 1]
        spread = [f"{len(column)} × {level}" for column, level in zip(used, levels, strict=True)]
        if not shared:
            return ", ".join(spread)
        # The whole path is too long for a column, and the nodes beside it tell alike names apart.
        name = cluster.domain_names[shared[-1]]
        if len(shared) > 1:
            name = name.removeprefix(f"{cluster.domain_names[shared[-2]]}/")
        return name if len(shared) == len(used) else f"{name} ({spread[-1]})"

    def nodes(self, pods: Iterable[Pod], width: int | None) -> str:
        """Their nodes, with the devices of those that they take only part of. Cut to `width` characters."""
        on_node: dict[str, list[Pod]] = {}
        for pod in pods:
            on_node.setdefault(pod.node, []).append(pod)
        return listed({name: self._devices(name, there) for name, there in on_node.items()}, width)

    def _devices(self, node: str, pods: Sequence[Pod]) -> str:
        machine = self._round.machine_of(self._cluster.sites[node].node) or Machine()
        gpus = {name for pod in pods for name in pod.gpus}
        nics = {name for pod in pods for name in pod.nics}
        others = {name for pod in pods for names in pod.devices.values() for name in names} - gpus - nics
        parts = [
            gpus if len(gpus) < len(machine.gpus) else set(),
            nics if len(nics) < len(machine.nics) else set(),
            others,
        ]
        return " ".join(hostlist.compress(sorted(part, key=_naturally)) for part in parts if part)


def listed(notes: dict[str, str], width: int | None) -> str:
    """Nodes as ranges, each with the note that its nodes share. Cut to `width` characters."""
    names = sorted(notes, key=_naturally)
    shown = len(names)
    while True:
        alike: dict[str, list[str]] = {}
        for name in names[:shown]:
            alike.setdefault(notes[name], []).append(name)
        text = ", ".join(hostlist.brief(some) + (note and f" ({note})") for note, some in alike.items())
        text += f" and {len(names) - shown:,} more" if shown < len(names) else ""
        if width is None or shown <= 1 or len(text) <= width:
            return text
        shown = shown * 7 // 8


def _naturally(name: str) -> list[tuple[int, str]]:
    """Sorts n2 before n10."""
    return [(len(piece) if piece.isdigit() else 0, piece) for piece in _DIGITS.split(name)]


NodeList = Callable[[int | None], str]
"""A list of nodes, cut to a width."""


def named(names: Iterable[str]) -> NodeList:
    return partial(listed, dict.fromkeys(names, ""))
