"""A node's GPUs as those who share them out see them, and a pod's part of them."""

from collections.abc import Mapping
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects.fields import Raw

NVIDIA = "nvidia.com/gpu"
WHOLE = f"{NVIDIA}.whole"
"""Counts a node's whole GPUs, in a cluster where some of the plugin's are slots."""
MIB = 1 << 20


class Card(NamedTuple):
    resources: tuple[tuple[str, float], ...] = ()
    """What the pods that share it draw on."""
    model: str | None = None
    memory: float | None = None
    numa: str | None = None


class Cards(NamedTuple):
    """Those of one node."""

    each: tuple[Card, ...]
    gpus: tuple[tuple[str, int], ...]
    """How many of them each extended resource stands for. It need not be one that pods can ask for."""
    ids: tuple[str, ...] = ()
    """By which running pods name them."""

    def having(self, prefix: str) -> list[tuple[str, float]]:
        """For each card, its resource of such a name."""
        return [entry for card in self.each for entry in card.resources if entry[0].startswith(prefix)]


class Share(NamedTuple):
    gpus: int
    milli: int = 1000
    """Of each."""
    draws: Mapping[str, float] = {}
    cards: tuple[str, ...] = ()
    """The ids of those that a running pod says it has."""
    is_advice: bool = False
    """The kubelet picks the cards."""

    @property
    def is_whole(self) -> bool:
        return self.milli == 1000 and not self.draws

    def fields(self) -> Raw:
        """Of its role."""
        if self.is_whole:
            return {"gpus": self.gpus}
        fields = {"gpus": self.gpus, "gpuShare": self.milli / 1000, "gpuResources": dict(self.draws)}
        return fields | {"gpuChoice": "advice"} if self.is_advice else fields


def sized(resource: str, size: float) -> str:
    """A share is counted against the size of its card, so it must keep to cards of that size."""
    return f"{resource}-of-{size:.0f}"


def part(amount: float, size: float) -> int:
    """In thousandths. It is rounded down, because what the pod draws is exact."""
    return max(1, min(1000, int(1000 * amount // size)))
