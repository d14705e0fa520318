"""A gang as its own pods make it, before it joins a round."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import orjson

from closeknit.adapters.kubernetes.objects.edits import MAX_HOLD, altered
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.models import Gang, Pod


class Charge(NamedTuple):
    """What a queue counts for a gang beyond what its roles ask for."""

    what: str
    amounts: dict[str, float]
    flavors: tuple[str | None, ...] = (None,)
    """Under the first of these that has room."""
    is_granted: bool = False


@dataclass(slots=True)
class GangEntry:
    gang: Gang
    """Without its times, and without the labels that stand for selectors."""
    origin: GangOrigin
    pods: list[PodInfo]
    since: float | None = None
    """When it began to wait, or broke."""
    started: float | None = None
    checkpointed: float | None = None
    preemption_delay: float = 0
    claims: tuple[str, ...] = ()
    """The allocated claims whose devices its pods hold."""
    shared_claims: tuple[str, ...] = ()
    """The claims that it is to allocate, and that other gangs may name too."""
    is_doubtful: bool = False
    """It stands for a pod that could not be read in full."""
    charges: tuple[Charge, ...] = ()
    is_in_line: bool = False
    """It has yet to be admitted by a StrictFIFO queue."""


@lru_cache(maxsize=4096)
def _validated(spelled: bytes) -> Gang:
    return Gang.parse(orjson.loads(spelled))


def gang_from(fields: Raw, name: str, placement: tuple[Pod, ...], labels: dict[str, str]) -> Gang:
    """Alike gangs are validated once, and share their roles."""
    alike = _validated(orjson.dumps(fields | {"name": "alike"}))
    return altered(alike, {"name": shortened(name), "placement": placement, "labels": labels})


def placeholder(name: str, pods: int, cause: str) -> Gang:
    """A gang on hold, for pods that cannot be read or do not exist."""
    return gang_from({"hold": cause[:MAX_HOLD], "roles": [{"name": "main", "replicas": pods}]}, name, (), {})
