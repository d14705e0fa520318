"""Which devices a request may have: by its class, its selectors and its tolerations."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import orjson

from closeknit.adapters.kubernetes.dra.cel import Expression
from closeknit.adapters.kubernetes.dra.slices import Slice
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.selectors import shortened
from closeknit.models.errors import quoted

MAX_SECONDS = 2.0
"""Of processor time, for one selection on all devices."""

_NVIDIA = "device.driver == '{0}' && device.attributes['{0}'].type == '{1}'"
_KNOWN_CLASSES = {
    "gpu.nvidia.com": "device.driver == 'nvidia.com/gpu' || " + _NVIDIA.format("gpu.nvidia.com", "gpu"),
    "mig.nvidia.com": _NVIDIA.format("gpu.nvidia.com", "mig"),
    "vfio.gpu.nvidia.com": _NVIDIA.format("gpu.nvidia.com", "vfio"),
    "compute-domain-default-channel.nvidia.com": _NVIDIA.format("compute-domain.nvidia.com", "channel"),
}


@dataclass(frozen=True)
class Selection:
    device_class: str
    selectors: tuple[str, ...] = ()
    tolerations: bytes = b"[]"

    @cached_property
    def name(self) -> str:
        """Its class in the round."""
        if self == Selection(self.device_class):
            return shortened(self.device_class, 200)
        digest = hashlib.sha256(orjson.dumps(self.selectors) + self.tolerations).hexdigest()
        return shortened(f"{self.device_class}#{digest[:8]}", 200)


def expressions_of(holder: Raw) -> tuple[str, ...]:
    return tuple(str(mapping(selector, "cel")["expression"]) for selector in entries(holder, "selectors"))


def stand_in(device_class: str) -> str:
    """For a class that the files do not hold. Most classes are named after their driver."""
    return _KNOWN_CLASSES.get(device_class) or f"device.driver == {orjson.dumps(device_class).decode()}"


@lru_cache(maxsize=256)
def _compiled(text: str) -> Expression:
    return Expression(text)


def _blocks(taint: Raw, tolerations: list[Raw]) -> bool:
    return taint.get("effect") in ("NoSchedule", "NoExecute") and not any(
        (one.get("effect") or taint["effect"]) == taint["effect"]
        and (one.get("key") or taint.get("key")) == taint.get("key")
        and (one.get("operator") == "Exists" or (one.get("value") or "") == (taint.get("value") or ""))
        for one in tolerations
    )


class Sieve:
    """A selection, ready to be tried. Raises `ValueError` where Kubernetes would fail the pod."""

    def __init__(self, selection: Selection, of_class: tuple[str, ...], rules: list[Raw]) -> None:
        self._texts = (*of_class, *selection.selectors)
        self._tolerations = orjson.loads(selection.tolerations)
        self._rules = [
            mapping(rule, "deviceSelector")
            for rule in rules
            if rule.get("deviceSelector") is not None and _blocks(mapping(rule, "taint"), self._tolerations)
        ]
        self._expressions = []
        for text in self._texts:
            try:
                self._expressions.append(_compiled(text))
            except ValueError as error:
                raise ValueError(f"the selector {quoted(text)} is refused: {error}") from None
        self._reads = cache(lambda name: any(one.reads(name) for one in self._expressions))

    def sift(self, slices: Iterable[Slice]) -> None:
        """Notes each slice's devices in its `masks`."""
        known: dict[tuple[object, bytes], int] = {}
        deadline = time.thread_time() + MAX_SECONDS
        for one in slices:
            if self not in one.masks:
                key = one.shape, one.summary(self._reads)
                if key not in known:
                    known[key] = self._matching(one, deadline)
                one.masks[self] = known[key] & ~self._ruled_out(one) if self._rules else known[key]

    def _matching(self, slice: Slice, deadline: float) -> int:
        mask = slice.shape.usable
        for at, device in enumerate(slice.devices):
            for text, expression in zip(self._texts, self._expressions, strict=True):
                try:
                    if time.thread_time() > deadline:
                        raise ValueError(f"it takes more than the limit of {MAX_SECONDS:g} s")
                    if not expression.holds(slice.driver, *slice.description(at, expression.reads)):
                        mask &= ~(1 << at)
                        break
                except ValueError as error:
                    where = f"{device['name']} of {slice.node}"
                    raise ValueError(f"the selector {quoted(text)} fails on {where}: {error}") from None
        for at, taint in slice.shape.taints:
            if _blocks(taint, self._tolerations):
                mask &= ~(1 << at)
        return mask

    def _ruled_out(self, slice: Slice) -> int:
        mask = 0
        for rule in self._rules:
            if (
                rule.get("driver", slice.driver) == slice.driver
                and rule.get("pool", slice.pool) == slice.pool
            ):
                names = (device["name"] for device in slice.devices)
                mask |= sum(1 << at for at, name in enumerate(names) if rule.get("device", name) == name)
        return mask
