"""A round, and the way back from its plan to the cluster's objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects.origins import DeviceOrigin, GangOrigin, PodOrigin
from closeknit.adapters.kubernetes.volumes.offers import VolumeOffer
from closeknit.models import Pod, Round


class AllocationResult(NamedTuple):
    """An entry of a claim's `allocation.devices.results`."""

    request: str
    driver: str
    pool: str
    device: str


@dataclass(frozen=True)
class Translation:
    gangs: Mapping[str, GangOrigin]
    devices: Callable[[str], Mapping[str, DeviceOrigin]]
    """A node's DRA devices, by their names in the round."""
    round: Round
    warnings: tuple[str, ...]
    stale_at: float | None = None
    """When a node's grace runs out, and the same objects give another round."""
    offers: Mapping[tuple[str, str], VolumeOffer] = field(default_factory=dict)
    """For each waiting pod's claim that waits for its first consumer, by namespace and name."""
    gpus_in_service: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By node, where a binder watches them. It is the same object until a node or a device changes."""

    def pod(self, gang: str, role: str, index: int) -> PodOrigin:
        return self.gangs[gang].pods[role, index]

    def allocations(self, gang: str, pod: Pod) -> dict[str, list[AllocationResult]]:
        """For a pod of a plan, what to write into each claim that is still to be allocated."""
        found: dict[str, list[AllocationResult]] = {}
        devices, unassigned = self.devices(pod.node), list(pod.gpus)
        for claim in self.pod(gang, pod.role, pod.index).claims:
            for request, in_role, count in claim.requests:
                answers = [
                    (request + key.removeprefix(in_role), names)
                    for key, names in pod.devices.items()
                    if key.partition("/")[0] == in_role
                ]
                if not answers:  # any GPU will do, so the role asks for plain GPUs
                    answers, unassigned = [(request, tuple(unassigned[:count]))], unassigned[count:]
                results = (AllocationResult(key, *devices[name]) for key, names in answers for name in names)
                found.setdefault(claim.name, []).extend(results)
        return found
