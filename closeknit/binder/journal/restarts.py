"""What the binder remembers for the gangs that restart. Times are in seconds since 1970."""

from pydantic import Field

from closeknit.models import Spares
from closeknit.models.document import Document


class GangSeats(Document):
    """Where the GPU pods of a gang run or ran, each by its seat: the name of its rank in any run."""

    nodes: dict[str, str]
    left: dict[str, float] = Field(default_factory=dict)
    """When each pod that has not finished left its node, or must have."""
    ending: dict[str, str] = Field(default_factory=dict)
    """The uids of those that are still there."""
    job: tuple[str, str] | None = None
    """The label that names its job, and that job's namespace and name."""
    is_owned: bool = False
    yields_above: int | None = None
    spares: Spares | None = None


class GpuFault(Document):
    """On one node."""

    why: str
    gangs: tuple[str, ...] = ()
    """Those that may have run on the GPU."""
    had: int = 0
    """The node's GPUs before it withheld one. 0 while it would still hand that one out."""
    until: float | None = None
    """When it is forgotten, now that those pods have gone."""
