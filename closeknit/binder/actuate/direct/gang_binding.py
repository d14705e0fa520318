"""The objects that one gang's commit writes to."""

from dataclasses import dataclass, field

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import CLAIM, VOLUME_CLAIM
from closeknit.adapters.kubernetes.objects.store import Name
from closeknit.adapters.kubernetes.volumes.claims import is_bound
from closeknit.binder.actuate.direct.allocations import Allocations
from closeknit.binder.journal.records import Intent
from closeknit.binder.writes.claims import allocation_of
from closeknit.kube.cache import Cache
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import is_leaving, uid_of


@dataclass
class ClaimBinding:
    claim: Object
    allocation: Object | None = None
    pods: list[Object] = field(default_factory=list)


@dataclass(eq=False)
class GangBinding:
    intent: Intent
    pods: list[tuple[Object, str]] = field(default_factory=list)
    """Each with its node."""
    claims: dict[str, ClaimBinding] = field(default_factory=dict)
    """By uid."""
    volumes: dict[Name, str] = field(default_factory=dict)
    """The PersistentVolumeClaims that are not bound yet, each with its node."""
    nominated: list[str] = field(default_factory=list)
    """The uids of the pods for which kube-scheduler has been asked to keep room."""
    failure: ApiError | None = None
    refused_on: str | None = None
    """The node of a binding that failed."""

    @property
    def name(self) -> str:
        return self.intent.gang

    def fail(self, message: str) -> None:
        self.failure = self.failure or ApiError(409, message)

    def check_still_there(self, cache: Cache) -> None:
        for object in (*(pod for pod, _ in self.pods), *(one.claim for one in self.claims.values())):
            if (now := cache.get(uid_of(object))) is None or is_leaving(now):
                self.fail(f"{object['kind']} {object['metadata']['name']} was deleted")


def binding_of(intent: Intent, cluster: Translation, cache: Cache, allocations: Allocations) -> GangBinding:
    gang = GangBinding(intent)
    for place in intent.pods:
        origin = cluster.gangs[intent.gang].pods.get((place.role, place.index))
        if origin is None or (pod := cache.get(origin.uid)) is None:
            gang.fail(f"pod {place.index} of {place.role} is missing")
            break
        gang.pods.append((pod, place.node))
        answers = cluster.allocations(intent.gang, place)
        for name, requests in origin.claims:
            if (claim := cache.named(CLAIM, f"{origin.namespace}/{name}")) is None:
                gang.fail(f"ResourceClaim {name} was deleted")
                break
            one = gang.claims.setdefault(uid_of(claim), ClaimBinding(claim))
            one.pods.append(pod)
            asks_nothing = not claim["spec"].get("devices", {}).get("requests") and not allocation_of(claim)
            if requests or asks_nothing:
                one.allocation = allocations.of(claim, answers.get(name, ()), place.node)
        for name in origin.volumes:
            if (claim := cache.named(VOLUME_CLAIM, f"{origin.namespace}/{name}")) is None:
                gang.fail(f"PersistentVolumeClaim {name} was deleted")
            elif not is_bound(claim):
                gang.volumes.setdefault((origin.namespace, name), place.node)
    return gang
