"""Which devices a request may have: by its class, its selectors and its tolerations."""

import hashlib
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import orjson

from closeknit.adapters.kubernetes.devices.dra.cel import Expression
from closeknit.adapters.kubernetes.devices.dra.slices import DeviceSlice
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.selectors import shortened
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
    part: str | tuple[int, int] | None = None
    """Of what it selects: `gpus`, `nics` or `devices`, by default the first of which there are any.

    A number of GPUs and of NICs is for `allocationMode: All`: everything, on the nodes where that is so many.
    """

    @cached_property
    def base(self) -> "Selection":
        return replace(self, part=None)

    @cached_property
    def name(self) -> str:
        """Its class in the round."""
        if self == Selection(self.device_class):
            return shortened(self.device_class, 200)
        digest = hashlib.sha256(orjson.dumps((self.selectors, self.part)) + self.tolerations).hexdigest()
        return shortened(f"{self.device_class}#{digest[:8]}", 200)


def expressions_of(holder: Raw) -> tuple[str, ...]:
    return tuple(str(mapping(selector, "cel")["expression"]) for selector in entries(holder, "selectors"))


def stand_in(device_class: str) -> str:
    """For a class that the files do not hold. Most classes are named after their driver."""
    return _KNOWN_CLASSES.get(device_class) or f"device.driver == {orjson.dumps(device_class).decode()}"


@lru_cache(maxsize=256)
def _compiled(text: str) -> Expression:
    try:
        return Expression(text)
    except ValueError as error:
        raise ValueError(f"the selector {quoted(text)} is refused: {error}") from None


class Match(NamedTuple):
    """Sets of one slice's devices."""

    selected: int
    blocked: int = 0
    """By a taint, or by a field that is not supported."""
    failure: tuple[str, str, str] | None = None
    """The first selector that could not be evaluated, on which device, and why."""


class SelectorMatcher:
    """Some selectors. Raises `ValueError` if one cannot be compiled, or they take too long."""

    def __init__(self, texts: tuple[str, ...]) -> None:
        self._expressions = {text: _compiled(text) for text in texts}
        self._reads = cache(lambda name: any(one.reads(name) for one in self._expressions.values()))
        self._known: dict[tuple[object, bytes], Match] = {}
        self._seconds = 0.0

    def of(self, slice: DeviceSlice) -> Match:
        key = slice.shape, slice.summary(self._reads)
        if key not in self._known:
            start = time.thread_time()
            self._known[key] = self._match(slice, start + MAX_SECONDS - self._seconds)
            self._seconds += time.thread_time() - start
        return self._known[key]

    def _match(self, slice: DeviceSlice, deadline: float) -> Match:
        selected, failure = 0, None
        for at, device in enumerate(slice.devices):
            for text, expression in self._expressions.items():
                if time.thread_time() > deadline:
                    cause = f"the selector {quoted(text)} takes more than the limit of {MAX_SECONDS:g} s"
                    raise ValueError(cause)
                try:
                    if not expression.holds(slice.driver, *slice.description(at, expression.reads)):
                        break
                except ValueError as error:
                    failure = failure or (text, device["name"], str(error))
                    break
            else:
                selected |= 1 << at
        return Match(selected, 0, failure)


def _blocks(taint: Raw, tolerations: list[Raw]) -> bool:
    return taint.get("effect") in ("NoSchedule", "NoExecute") and not any(
        (one.get("effect") or taint["effect"]) == taint["effect"]
        and (one.get("key") or taint.get("key")) == taint.get("key")
        and (one.get("operator") == "Exists" or (one.get("value") or "") == (taint.get("value") or ""))
        for one in tolerations
    )


class DeviceFilter:
    """A selection, ready to be tried."""

    def __init__(
        self, selection: Selection, of_class: Callable[[str], tuple[str, ...] | None], rules: list[Raw]
    ) -> None:
        """`of_class` gives the selectors of a class, if it exists. The rules are DeviceTaintRules' specs."""
        self._texts = (*(of_class(selection.device_class) or ()), *selection.selectors)
        self._tolerations = orjson.loads(selection.tolerations)
        self._rules: list[tuple[Raw, tuple[str, ...]]] = []
        for rule in rules:
            if rule.get("deviceSelector") is not None and _blocks(mapping(rule, "taint"), self._tolerations):
                stated = mapping(rule, "deviceSelector")
                texts = of_class(str(stated["deviceClassName"])) if stated.get("deviceClassName") else ()
                if texts is not None:
                    self._rules.append((stated, (*texts, *expressions_of(stated))))

    def apply(self, slices: Iterable[DeviceSlice]) -> None:
        """Notes each slice's devices in its `matches`."""
        matcher = SelectorMatcher(self._texts)
        rules = [(stated, SelectorMatcher(texts)) for stated, texts in self._rules]
        for one in slices:
            if self not in one.matches:
                blocked = one.shape.unsupported
                for at, taint in one.shape.taints:
                    blocked |= _blocks(taint, self._tolerations) << at
                for stated, of_rule in rules:
                    if named := _named_by(stated, one):
                        blocked |= named & of_rule.of(one).selected
                match = matcher.of(one)
                one.matches[self] = match._replace(blocked=blocked) if blocked else match


def _named_by(stated: Raw, slice: DeviceSlice) -> int:
    if stated.get("driver") not in (None, slice.driver) or stated.get("pool") not in (None, slice.pool):
        return 0
    return sum(1 << at for at, one in enumerate(slice.devices) if stated.get("device") in (None, one["name"]))
