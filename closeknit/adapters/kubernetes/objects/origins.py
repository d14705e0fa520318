"""The way back, from a round's names to a cluster's objects."""

from collections.abc import Mapping
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.pods import Obstacle
from closeknit.adapters.kubernetes.objects.store import Key
from closeknit.adapters.kubernetes.objects.time_sharing import TimeShareTerms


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
    seat: str = ""
    """The same for the pod of its rank in a later run of its job."""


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
    obstacle: Obstacle = "awaited"
    """If it is on hold."""
    admitted: bool = False
    """Kueue has let it go, and evicts it if it starts late."""


Origins = Mapping[str, GangOrigin]
"""By the name of the gang."""


class DeviceOrigin(NamedTuple):
    driver: str
    pool: str
    device: str
