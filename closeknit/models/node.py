"""A node: where it is, what it is, and who may use it."""

from ipaddress import ip_address
from operator import not_
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from closeknit.models.document import PRINTABLE, Document, Name, Text
from closeknit.models.errors import quoted
from closeknit.models.machine import Devices, Gpus, Nics
from closeknit.models.units import Quantity

Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


def _address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise ValueError(f"{quoted(text)} is not an IP address") from None


class Taint(Document):
    """Keeps the pods that do not tolerate it off a node, as in Kubernetes."""

    key: Name
    """What a toleration names."""
    value: Text = ""
    """What a toleration compares."""
    effect: Effect = "NoSchedule"
    """`PreferNoSchedule` only costs a preference. The others keep pods off."""


class Node(Document):
    """One node, or a range of alike nodes."""

    name: Annotated[str, Field(min_length=1, pattern=PRINTABLE)]
    """A name, or a range in Slurm's form, such as `r[1-2]n[01-16],login`."""
    machine: Name | None = None
    """By default the round's `defaultMachine`. A node with no machine and no hardware of its own takes no
    pods.
    """
    topology: dict[Name, Name] = Field(default_factory=dict)
    """Its domain at each level. From the first level that it lacks, it is alone."""
    resources: dict[Name, Quantity] | None = None
    """Laid over its machine's, name by name."""
    gpus: Gpus | None = None
    """In place of its machine's."""
    nvswitch: bool | None = None
    """In place of its machine's."""
    nics: Nics | None = None
    """In place of its machine's."""
    devices: Devices | None = None
    """In place of its machine's."""
    counters: dict[Name, Quantity] | None = None
    """In place of its machine's."""
    labels: dict[Name, Text] = Field(default_factory=dict)
    """Text by name, which roles select nodes by."""
    taints: tuple[Taint, ...] = ()
    """Each keeps off the pods that do not tolerate it."""
    ip: Annotated[str, AfterValidator(_address)] | None = None
    """Orders ranks inside a domain. A range cannot have one."""
    unschedulable: bool = False
    """It takes no new pods."""
    down: bool = Field(default=False, exclude_if=not_)
    """It counts as `unschedulable`, and the pods on it as missing."""

    @property
    def is_closed(self) -> bool:
        return self.unschedulable or self.down
