"""The part of a role that comes from a pod's claims.

A role has one number of GPUs and of NICs. Where the alternatives of its requests differ in those, the pod has
several variants, of which `variant_choice` chooses one.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby, islice, product
from typing import NamedTuple

import orjson

from closeknit.adapters.kubernetes.devices.dra.extended import IMPLICIT
from closeknit.adapters.kubernetes.devices.dra.inventory import MAX_RESULTS, Coverage
from closeknit.adapters.kubernetes.devices.dra.selection import Selection, expressions_of
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, listed, mapping, whole
from closeknit.adapters.kubernetes.objects.origins import ClaimOrigin
from closeknit.adapters.kubernetes.objects.pods import NotYetError
from closeknit.adapters.kubernetes.pods.claims import PodClaim

MAX_VARIANTS = 64
_MOST_COMBINATIONS = 4096


class _Option(NamedTuple):
    name: str
    """Under which a plan answers it."""
    selection: Selection
    size: int
    footprint: tuple[int, int]
    """How many of its devices are GPUs, and how many are NICs."""
    is_plain: bool
    """Any GPUs of a node will do."""

    def stated(self) -> Raw:
        count = "all" if isinstance(self.selection.part, tuple) else self.size
        return {"name": self.name.rpartition("/")[2], "count": count, "deviceClass": self.selection.name}


_Variant = dict[str, list[_Option]]
"""For each request, options of one footprint."""


def selection_of(stated: Raw) -> Selection:
    tolerations = orjson.dumps(entries(stated, "tolerations"))
    return Selection(str(stated["deviceClassName"]), expressions_of(stated), tolerations)


def options_of(request: Raw) -> list[Raw]:
    return entries(request, "firstAvailable") or [mapping(request, "exactly") or request]


def count_of(stated: Raw) -> int | None:
    """None is all."""
    if (mode := stated.get("allocationMode") or "ExactCount") not in ("ExactCount", "All"):
        raise ValueError(f"the allocationMode {mode} is not supported")
    return None if mode == "All" else whole(stated, "count", 1, 1)


class ClaimRequests:
    def __init__(
        self, tracker: DependencyTracker, first_open: Callable[[tuple[str, ...]], str | None]
    ) -> None:
        """`first_open` gives the first of some nodes that the pod may use."""
        self._tracker, self._first_open = tracker, first_open
        self._claims: list[list[_Variant]] = []
        self._matches: list[tuple[str, list[str]]] = []

    def add(self, claim: PodClaim, prefix: str) -> ClaimOrigin:
        devices = mapping(claim.raw or {}, "spec", "devices")
        requests = {
            str(request["name"]): self._options(f"{prefix}{request['name']}", request)
            for request in entries(devices, "requests")
        }
        own = {prefix + name: options for name, options in requests.items()}
        self._claims.append(_variants(claim.name, own))
        for constraint in entries(devices, "constraints"):
            if not (attribute := constraint.get("matchAttribute")):
                cause = f"the constraint {', '.join(constraint.keys() - {'requests'})} is not supported"
                raise ValueError(cause)
            named = [f"{prefix}{name}" for name in listed(constraint, "requests")]
            if stray := [name for name in named if name.partition("/")[0] not in own]:
                raise ValueError(f"a constraint of {claim.name} names {stray[0]}, which it does not request")
            self._matches.append((attribute, list(dict.fromkeys(named or own))))
            self._tracker.needs["attribute", attribute] = None
        asked = tuple((name, prefix + name, options[0].size) for name, options in requests.items())
        return ClaimOrigin(claim.name, asked)

    def _options(self, name: str, request: Raw) -> list[_Option]:
        found: list[_Option] = []
        for stated in (all_stated := options_of(request)):
            if flag(stated, "adminAccess") or stated.get("capacity"):
                field = "capacity" if stated.get("capacity") else "adminAccess"
                raise ValueError(f"a device request with {field} is not supported")
            selection = selection_of(stated)
            self._tracker.needs[selection] = None
            reach = self._tracker.ask(self._tracker.cluster.reach, selection)
            if reach.fault:
                raise NotYetError(reach.fault, "unsupported")
            # Kubernetes fails the pod on a node that it tries, unless an earlier alternative serves.
            if reach.failures and not found and (node := self._first_open(tuple(dict(reach.failures)))):
                raise NotYetError(dict(reach.failures)[node], "unsupported")
            own = f"{name}/{stated['name']}" if request.get("firstAvailable") else name
            found += _parts(own, selection, count_of(stated), reach)
        if not found:
            classes = " or ".join(dict.fromkeys(str(one["deviceClassName"]) for one in all_stated))
            if reach.sorts:
                causes = f"they must be untainted, in complete pools, and at most {MAX_RESULTS}"
                cause = f"no node can give all its devices of class {classes} to {name}: {causes}"
            else:
                cause = f"no device of any node answers its request {name}, for class {classes}"
            raise NotYetError(cause, "nodes")
        self._tracker.needs |= dict.fromkeys(option.selection for option in found)
        return found

    def variants(self) -> list[Raw]:
        """The most wanted first."""
        return [
            self._fields({name: own for variant in each for name, own in variant.items()})
            for each in islice(product(*self._claims), MAX_VARIANTS)
        ]

    def _fields(self, variant: _Variant) -> Raw:
        """Where any GPU of a node will do, the role asks for plain GPUs, which the solver places fastest."""
        known = {*variant, *(option.name for options in variant.values() for option in options)}
        covered = ((attribute, [one for one in names if one in known]) for attribute, names in self._matches)
        matches = [{"attribute": attribute, "requests": names} for attribute, names in covered if names]
        matched = {name for _, names in self._matches for name in names}
        of_gpus = {name: options[0] for name, options in variant.items() if options[0].footprint[0]}
        is_plain = all(
            one.is_plain and one.name == name and name not in matched for name, one in of_gpus.items()
        )
        resources, requests = dict[str, int](), []
        for name, (first, *later) in variant.items():
            if is_plain and name in of_gpus:
                if not self._tracker.ask(self._tracker.cluster.gpu_source, first.selection)[0]:
                    resource = IMPLICIT + first.selection.name
                    resources[resource] = resources.get(resource, 0) + first.size
                    self._tracker.needs["resource", resource] = None
            elif first.name == name:
                requests.append(first.stated() | {"name": name})
            else:
                requests.append({"name": name, "alternatives": [one.stated() for one in (first, *later)]})
        gpus, nics = (sum(options[0].footprint[at] for options in variant.values()) for at in (0, 1))
        stated = {"resources": resources, "deviceRequests": requests, "deviceMatches": matches}
        return stated | {"gpus": gpus, "nics": nics}


def _parts(name: str, selection: Selection, count: int | None, reach: Coverage) -> Iterator[_Option]:
    """One option for each footprint that its answer could have."""
    if count is None:
        for footprint, size in reach.wholes:
            yield _Option(name, replace(selection, part=footprint), size, footprint, False)
        return
    for sort in reach.sorts:
        own = selection if sort == reach.sorts[0] else replace(selection, part=sort)
        footprint = count * (sort == "gpus"), count * (sort == "nics")
        yield _Option(name, own, count, footprint, reach.takes_any and sort == "gpus")


def _variants(claim: str, requests: _Variant) -> list[_Variant]:
    """Alternatives of one footprint stay the solver's choice, unless some could make too many devices."""
    least, most = (sum(pick(one.size for one in own) for own in requests.values()) for pick in (min, max))
    if least > MAX_RESULTS:
        raise NotYetError(f"its claim {claim} asks for {least} devices, and a claim may have {MAX_RESULTS}")
    groups = [[[one] for one in own] if most > MAX_RESULTS else list(_runs(own)) for own in requests.values()]
    small = (
        dict(zip(requests, each, strict=True))
        for each in islice(product(*groups), _MOST_COMBINATIONS)
        if sum(options[0].size for options in each) <= MAX_RESULTS
    )
    smallest = {name: [min(own, key=lambda one: one.size)] for name, own in requests.items()}
    return list(islice(small, MAX_VARIANTS)) or [smallest]


def _runs(options: list[_Option]) -> Iterator[list[_Option]]:
    """Each run of one footprint, after the earlier options of that footprint."""
    so_far: dict[tuple[int, int], list[_Option]] = {}
    for footprint, run in groupby(options, lambda one: one.footprint):
        so_far[footprint] = [*so_far.get(footprint, ()), *run]
        yield so_far[footprint]
