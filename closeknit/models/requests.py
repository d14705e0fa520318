"""Requests for particular devices, as a DRA claim makes them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from closeknit.models.document import Count, Document, Name, require_unique
from closeknit.models.errors import InputError, conflict
from closeknit.models.limits import MAX_DEVICES_PER_NODE
from closeknit.models.machine import Device


class DeviceOption(Document):
    """One way to answer a device request."""

    name: Name
    """Under which a pod's `devices` answer it."""
    count: Annotated[Count, Field(ge=1, le=MAX_DEVICES_PER_NODE)] | Literal["all"] = 1
    """A number, or `all` eligible devices of the node, and then at least one."""
    device_class: Name | None = None
    """Eligible devices have this class."""
    devices: tuple[Name, ...] = ()
    """Eligible devices have one of these names. This or `deviceClass` must be given."""

    def admits(self, device: Device) -> bool:
        in_class = self.device_class is None or self.device_class in device.classes
        return in_class and (not self.devices or device.name in self.devices)


class DeviceRequest(DeviceOption):
    """Devices for each pod, as a DRA claim asks for them."""

    alternatives: tuple[DeviceOption, ...] = Field(default=(), max_length=8)
    """Up to 8, the most wanted first, in place of `count`, `deviceClass` and `devices`."""

    @property
    def options(self) -> dict[str, DeviceOption]:
        """By the name under which a plan answers each: `request`, or `request/alternative`."""
        return {f"{self.name}/{option.name}": option for option in self.alternatives} or {self.name: self}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique("alternative", (option.name for option in self.alternatives), ("alternatives",))
        if self.alternatives and (self.count != 1 or self.device_class or self.devices):
            raise conflict("state count, deviceClass and devices in each alternative, not beside them")
        if not all(option.device_class or option.devices for option in self.options.values()):
            raise InputError(
                "a request, or each of its alternatives, needs a deviceClass or devices", code="missingField"
            )
        return self


class DeviceMatch(Document):
    """The devices that answer some requests agree on an attribute."""

    attribute: Name
    """The devices all have it, with one value."""
    requests: tuple[Name, ...] = ()
    """The requests whose devices it covers. By default, all. `request/alternative` covers a request only
    where that alternative answers it.
    """

    def covers(self, request: str, option: str) -> bool:
        return not self.requests or request in self.requests or option in self.requests
