"""A gang that has just lost its pods, and is expected back."""

from operator import not_
from typing import Annotated, Self

from pydantic import Field, model_validator

from closeknit.models.document import Document, Name, require_unique, unstated
from closeknit.models.gang import Pod, Priority
from closeknit.models.limits import MAX_REPLICAS
from closeknit.models.restrictions import NodeNames
from closeknit.models.spares import Spares
from closeknit.models.units import Duration


class Restart(Document):
    """A gang that has just lost its pods and is expected back. Its nodes are held for it."""

    gang: Name
    """Whom the nodes are held for. The round need not have it."""
    pods: Annotated[tuple[Pod, ...], Field(max_length=MAX_REPLICAS)] = ()
    """The pods that it had, each with its `role`, `index` and `node`."""
    nodes: NodeNames = Field(default=(), exclude_if=not_)
    """More nodes to hold, whose ranks are not known."""
    expires_in: Duration | None = Field(default=None, exclude_if=unstated)
    """Then the hold lapses. By default `options.restartHold`."""
    yields_above: Priority | None = Field(default=None, exclude_if=unstated)
    """A gang of a higher priority may take the nodes. State it for a gang that was preemptible."""
    spares: Spares | None = Field(default=None, exclude_if=unstated)
    """The gang's spares, while the round lacks the gang."""

    @property
    def all_nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*(pod.node for pod in self.pods), *self.nodes)))

    def seconds_left(self, restart_hold: float) -> float:
        return restart_hold if self.expires_in is None else self.expires_in

    @model_validator(mode="after")
    def _each_pod_once(self) -> Self:
        require_unique("pod", (f"{pod.role}-{pod.index}" for pod in self.pods), ("pods",), ("index",))
        return self
