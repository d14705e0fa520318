"""The way back, from a round's names to a cluster's objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.store import Key
from closeknit.adapters.kubernetes.objects.time_sharing import TimeShareTerms
from closeknit.adapters.kubernetes.volumes.offers import VolumeOffer
from closeknit.models import Pod, Round


class ClaimOrigin(NamedTuple):
    name: str
    """Of the ResourceClaim, in the pod's namespace."""
    requests: tuple[tuple[str, str, int], ...]
    """Those to be answered for this pod: each one's name in the claim, its name in the role, and its count.

    There are none if the claim is allocated already, or is shared and answered with another pod.
    """


class PodOrigin(NamedTuple):
    namespace: str
    name: str
    uid: str
    node: str | None
    """Where it is bound. If the round lacks that node, the pod must be deleted before its successor comes."""
    claims: tuple[ClaimOrigin, ...]
    volumes: tuple[str, ...]
    """Its PersistentVolumeClaims."""
    recreated: bool
    """A controller would make another if it were deleted."""
    terminating: bool
    sole_volumes: tuple[str, ...] = ()
    """Those of its claims that no other gang may be given in the same round."""


class GangOrigin(NamedTuple):
    pods: Mapping[tuple[str, int], PodOrigin]
    """By role and index. Empty for a gang that stands for a claim, or for a PodGroup without pods."""
    group: Key | None = None
    """Its PodGroup or Workload, if that exists."""
    ours: bool = False
    """False if it only takes up room."""
    terms: TimeShareTerms | None = None
    """If it has opted in to being time-shared."""
    finished: tuple[str, ...] = ()
    """The uids of its members that have succeeded."""
    interrupted: tuple[str, ...] = ()
    """And of those that were bound, and have failed or are being deleted."""
    arriving: bool = False
    """Its pods may start one by one, but they have ranks, and their controller has not made them all."""
    in_doubt: bool = False
    """Something that describes it cannot be read."""
    nominated: bool = False
    """It stands for room that another scheduler has nominated for a pod."""
    fault: tuple[str, tuple[Raw, str] | None] | None = None
    """If it cannot be read, why, and the mapping and key at fault."""


class DeviceOrigin(NamedTuple):
    driver: str
    pool: str
    device: str


class AllocationResult(NamedTuple):
    """An entry of a claim's `allocation.devices.results`."""

    request: str
    driver: str
    pool: str
    device: str


@dataclass(frozen=True)
class Origins:
    gangs: Mapping[str, GangOrigin]
    devices: Callable[[str], Mapping[str, DeviceOrigin]]
    """A node's DRA devices, by their names in the round."""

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


@dataclass(frozen=True)
class Translation(Origins):
    round: Round
    warnings: tuple[str, ...]
    stale_at: float | None = None
    """When a node's grace runs out, and the same objects give another round."""
    offers: Mapping[tuple[str, str], VolumeOffer] = field(default_factory=dict)
    """For each waiting pod's claim that waits for its first consumer, by namespace and name."""
