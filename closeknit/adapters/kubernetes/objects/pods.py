"""A pod, as far as it must be read to find its gang."""

from typing import Any, Literal, Self

from closeknit.adapters.kubernetes.objects.fields import NOTHING, Raw, entries, mapping, moment, texts

REJECTION = "closeknit.io/rejection"
"""Beside the spec of a manifest's pod: why the API server would not take it."""
OVER_QUOTA = "closeknit.io/over-quota"
"""Likewise: why it would not take it yet."""


ENDED = ("Succeeded", "Failed")
"""The phases of a pod that takes no room."""


class PodInfo:
    __slots__ = (
        *("raw", "namespace", "name", "labels", "annotations", "spec", "owner", "node", "phase"),
        *("terminating", "role", "rank", "seat", "turn", "fault", "dialects"),
    )

    def __init__(self, namespace: str, name: str, raw: Raw) -> None:
        self.raw, self.namespace, self.name = raw, namespace, name
        self.terminating = bool(raw["metadata"].get("deletionTimestamp"))
        self.labels: dict[str, str] = NOTHING
        self.annotations: dict[str, str] = NOTHING
        self.spec = self.owner = NOTHING
        self.node: str | None = None
        self.phase: str | None = None
        self.role: str | None = None
        self.rank: int | None = None
        """Within its role."""
        self.seat = name
        """Its rank, as its own labels give it, or else its name."""
        self.turn = 1
        """Of its role among the gang's. A master or leader has 0."""
        self.fault: str | None = None
        self.dialects: tuple[Any, ...] = ()
        """Those that it speaks."""

    def read(self, node: str | None = None) -> Self:
        """With `node`, it is taken to be there."""
        metadata = self.raw["metadata"]
        self.spec, self.fault = mapping(self.raw, "spec"), self.raw.get(REJECTION)
        node = node or self.spec.get("nodeName")
        self.node, self.phase = str(node) if node else None, mapping(self.raw, "status").get("phase")
        self.labels, self.annotations = texts(metadata, "labels"), texts(metadata, "annotations")
        for owner in entries(metadata, "ownerReferences") if "ownerReferences" in metadata else ():
            if owner.get("controller"):
                self.owner = owner
        return self

    def mark(self, key: str) -> str | None:
        """An annotation, or else a label."""
        return self.annotations.get(key) or self.labels.get(key)

    def number(self, key: str) -> int | None:
        value = self.mark(key)
        return int(value) if value and value.isdecimal() and len(value) < 10 else None

    @property
    def created(self) -> float | None:
        return moment(self.raw["metadata"].get("creationTimestamp"))


Obstacle = Literal["awaited", "unseen", "nodes", "unsupported"]
"""What a hold is about: pods or volumes to come, an object that we have not seen, a node that would suit it,
or something that closeknit cannot do."""


class NotYetError(Exception):
    """A pod cannot start until something else has happened. The message says what."""

    def __init__(self, message: str, obstacle: Obstacle = "awaited") -> None:
        super().__init__(message)
        self.obstacle = obstacle


def scheduler_of(spec: Raw) -> str:
    return str(spec.get("schedulerName") or "default-scheduler")


LOWEST = -(2**31)
