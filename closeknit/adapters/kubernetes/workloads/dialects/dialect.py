"""What a dialect is: one project's way to declare gangs, ranks and topology requests."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Store


class PodTemplate(NamedTuple):
    """A pod that a job's controller would make."""

    name: str
    template: Raw
    labels: dict[str, str]
    annotations: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Dialect:
    marks: tuple[str, ...]
    """It speaks where a label, an annotation or a field of a pod's spec begins with one of these."""
    join: Callable[[PodInfo, Store], str | None] | None = None
    """The name of the pod's gang."""
    place: Callable[[PodInfo], None] | None = None
    """Sets the pod's role and rank."""
    describe: Callable[[Draft], None] | None = None
    pods_of: Mapping[Kind, Callable[[str, Raw], Iterable[PodTemplate]]] = field(default_factory=dict)
    """Takes a manifest's name and spec."""
    job_label: str = ""
    """Names the job on each of its pods."""
    count: Callable[[Raw], int] = lambda _: 0
    """How many pods a manifest's spec makes, without making them."""
    spec_of: Callable[[Raw], Raw] = lambda raw: mapping(raw, "spec")
    """What is left to do of a manifest's spec."""
