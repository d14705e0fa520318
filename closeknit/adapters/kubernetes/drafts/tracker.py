"""What the translation of one group of pods has read beyond those pods, so that it knows when it is stale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.devices.dra.selection import Selection
from closeknit.adapters.kubernetes.nodes.network.levels import ResolvedLevel
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.requests import Requests
from closeknit.adapters.kubernetes.objects.selectors import Barrier, ExactSelector, PodSelector
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.models import Role

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Followers:
    """Pods that are made once their leader has a node."""

    namespace: str
    leaders: frozenset[str]
    level: str
    pods: int
    """Of each leader."""
    gpus: int | None = None
    """Of each follower. None if they are like their leader."""


Need = Selection | PodSelector | ExactSelector | Barrier | Followers | tuple[str, str]
"""Something that the round must provide. A pair is a `level`, `attribute`, `resource` or `warning`."""


class DependencyTracker:
    __slots__ = (
        *("_asked", "cluster", "consumers", "counted", "names_a_pod"),
        *("namespace", "needs", "source", "store", "variants"),
    )

    def __init__(self, store: Store, cluster: ClusterIndex, namespace: str) -> None:
        self.store, self.cluster, self.namespace = store, cluster, namespace
        self.source = cluster.source
        self.needs: dict[Need, None] = {}
        self.counted: dict[tuple[Requests, frozenset[str]], Raw] = {}
        """What each request has come to, since most pods of a gang are alike."""
        self.variants: dict[Name, tuple[Role, ...]] = {}
        """Of each waiting pod whose GPUs depend on its node."""
        self.consumers: dict[str, tuple[set[str], set[str]]] = {}
        """For each claim that pods may share, those that it is reserved for and those that are to join."""
        self.names_a_pod = False
        """It has asked about a pod by name, so it does not hold for alike pods."""
        self._asked: dict[tuple[Callable[..., Any], tuple[Any, ...]], Any] = {}

    def ask(self, question: Callable[..., Answer], *about: Any) -> Answer:
        self._asked[question, about] = answer = question(*about)
        return answer

    def ask_once(self, question: Callable[..., Answer], *about: Any) -> Answer:
        """For one that is slow, and the same for most pods of a gang."""
        key = question, about
        return self._asked[key] if key in self._asked else self.ask(question, *about)

    def get(self, kind: Kind, name: str) -> Raw | None:
        return self.ask(self.store.get, kind, self.namespace, name)

    def kinds(self) -> list[Kind]:
        """Those that it has looked an object up in."""
        return [one for _, about in self._asked for one in about if isinstance(one, Kind)]

    def objects(self) -> list[tuple[Kind, str, Raw]]:
        """Those that it has got so far."""
        got = ((about, raw) for (question, about), raw in self._asked.items() if question == self.store.get)
        return [(kind, name, raw) for (kind, _, name), raw in got if raw]

    def level(self, key: str) -> ResolvedLevel:
        self.needs["level", key] = None
        return self.ask(self.cluster.level, key)

    def warn(self, warning: str) -> None:
        self.needs["warning", warning] = None

    def is_stale(self) -> bool:
        try:
            for (question, about), answer in self._asked.items():
                if (now := question(*about)) is not answer and now != answer:
                    return True
        except FAULTS:  # translating again reports it
            return True
        return False
