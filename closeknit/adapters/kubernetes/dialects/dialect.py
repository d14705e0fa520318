"""What a dialect is: one project's way to declare gangs, ranks and topology requests."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.adapters.kubernetes.draft import Draft
from closeknit.adapters.kubernetes.fields import Raw, mapping
from closeknit.adapters.kubernetes.kinds import Kind
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.store import Store


class Made(NamedTuple):
    """A pod that a job's controller would make."""

    name: str
    template: Raw
    labels: dict[str, str]
    annotations: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Dialect:
    marks: tuple[str, ...]
    """It speaks where a label, an annotation or a field of a pod's spec begins with one of these."""
    join: Callable[[Member, Store], str | None] | None = None
    """The name of the pod's gang."""
    place: Callable[[Member], None] | None = None
    """Sets the pod's role and rank."""
    describe: Callable[[Draft], None] | None = None
    pods_of: Mapping[Kind, Callable[[str, Raw], Iterable[Made]]] = field(default_factory=dict)
    """Takes a manifest's name and spec."""
    job_label: str = ""
    """Names the job on each of its pods."""
    count: Callable[[Raw], int] = lambda _: 0
    """How many pods a manifest's spec makes, without making them."""
    spec_of: Callable[[Raw], Raw] = lambda raw: mapping(raw, "spec")
    """What is left to do of a manifest's spec."""
