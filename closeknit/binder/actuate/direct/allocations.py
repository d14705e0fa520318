"""A claim's `status.allocation`, as kube-scheduler would write it for the same devices."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from closeknit.adapters.kubernetes import AllocationResult
from closeknit.adapters.kubernetes.objects.kinds import DEVICE_CLASS, SLICE
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object

_ECHOED = ("adminAccess", "tolerations")


class Allocations:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def of(self, claim: Object, results: Sequence[AllocationResult], node: str) -> Object:
        spec = claim["spec"].get("devices", {})
        asked = dict(_requests(spec))
        answered = list(dict.fromkeys(result.request for result in results))
        echoed = {name: {key: one[key] for key in one if key in _ECHOED} for name, one in asked.items()}
        devices: Object = {"results": [result._asdict() | echoed[result.request] for result in results]}
        config = []
        for request in answered:
            device_class = self._cache.named(DEVICE_CLASS, asked[request]["deviceClassName"]) or {}
            for entry in device_class.get("spec", {}).get("config", ()):
                config.append(entry | {"source": "FromClass", "requests": [request]})
        names = {*answered, *(request.partition("/")[0] for request in answered)}
        for entry in spec.get("config", ()):
            if not entry.get("requests") or names.intersection(entry["requests"]):
                config.append(entry | {"source": "FromClaim"})
        allocation = {"devices": devices | ({"config": config} if config else {})}
        term = self._reach(results, node)
        return allocation | ({"nodeSelector": {"nodeSelectorTerms": [term]}} if term else {})

    def _reach(self, results: Sequence[AllocationResult], node: str) -> Object:
        """The nodes that can use all these devices. Empty if every node can."""
        term: dict[str, list[Object]] = {}
        for result in results:
            if (own := self._remote.get(result[1:])) is None:
                return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
            for field, requirements in own.items():
                term.setdefault(field, []).extend([r for r in requirements if r not in term[field]])
        return term

    @cached_property
    def _remote(self) -> dict[tuple[str, ...], Object]:
        """The devices that belong to no one node, each with its selector's only term."""
        remote: dict[tuple[str, ...], Object] = {}
        specs = (one["spec"] for one in self._cache.all(SLICE) if not one["spec"].get("nodeName"))
        for spec in sorted(specs, key=lambda spec: spec["pool"].get("generation", 0)):
            for device in spec.get("devices") or ():
                own = device.get("basic", device)
                where = own if spec.get("perDeviceNodeSelection") else spec
                if not where.get("nodeName") and not own.get("bindsToNode"):
                    terms = (where.get("nodeSelector") or {}).get("nodeSelectorTerms") or [{}]
                    remote[spec["driver"], spec["pool"]["name"], device["name"]] = terms[0]
        return remote


def _requests(spec: Object) -> Iterator[tuple[str, Object]]:
    for request in spec.get("requests", ()):
        yield request["name"], request.get("exactly", request)
        for option in request.get("firstAvailable", ()):
            yield f"{request['name']}/{option['name']}", option
