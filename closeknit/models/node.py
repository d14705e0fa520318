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
    key: Name
    value: Text = ""
    effect: Effect = "NoSchedule"


class Node(Document):
    """The fields of a machine that it states itself override those of the machine that it names."""

    name: Annotated[str, Field(min_length=1, pattern=PRINTABLE)]
    machine: Name | None = None
    topology: dict[Name, Name] = Field(default_factory=dict)
    resources: dict[Name, Quantity] | None = None
    gpus: Gpus | None = None
    nvswitch: bool | None = None
    nics: Nics | None = None
    devices: Devices | None = None
    counters: dict[Name, Quantity] | None = None
    labels: dict[Name, Text] = Field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    ip: Annotated[str, AfterValidator(_address)] | None = None
    unschedulable: bool = False
    down: bool = Field(default=False, exclude_if=not_)
    """It is unschedulable, and the pods on it are missing."""

    @property
    def is_closed(self) -> bool:
        return self.unschedulable or self.down
