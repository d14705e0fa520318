"""The gangs that have opted in to time-sharing, as one pass sees them."""

from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.time_sharing import TimeShareTerms
from closeknit.binder.observed.view import pods_of
from closeknit.binder.timeshare.gpus import GpuInventory, size_of
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import controller_of, node_of
from closeknit.models import Gang, Round

MAX_GANGS, MAX_PODS = 2000, 10_000
_FULL = f"at most {MAX_GANGS:,} gangs with {MAX_PODS:,} pods in all are time-shared"

Warn = Callable[[Object, str], None]
"""About a pod."""


@dataclass(frozen=True)
class SharedGang:
    """A gang that has opted in."""

    gang: Gang
    terms: TimeShareTerms
    pods: list[Object]
    """Those that are not leaving."""

    @property
    def owners(self) -> set[str]:
        return set(filter(None, map(controller_of, self.pods)))

    @property
    def bound(self) -> list[Object]:
        return list(filter(node_of, self.pods))


Sharers = dict[str, SharedGang]


@dataclass(frozen=True)
class SharedGangs:
    cluster: Translation
    round: Round
    gpus: GpuInventory
    sharers: Sharers
    now: float

    def others(self, names: Container[str], uids: Container[str]) -> list[Gang]:
        """The gangs that hold room, but for these, and for what is left of their pods."""
        return [
            gang
            for gang in self.round.occupants()
            if gang.placement
            and gang.name not in names
            and not any(pod.terminating and pod.uid in uids for pod in pods_of(self.cluster, gang.name))
        ]


def sharers_in(round: Round, cluster: Translation, cache: Cache, warn: Warn) -> Iterator[SharedGang]:
    for gang in round.gangs:
        origin = cluster.gangs.get(gang.name)
        if origin is None or origin.terms is None:
            continue
        if not (pods := list(cache.known(one.uid for one in origin.pods.values()))):
            continue
        if not all(one.recreated for one in origin.pods.values()):
            warn(pods[0], f"{gang.name} is not time-shared, because no controller would make its pods again")
        elif gang.name == full_name(pods[0]) and _is_replica(pods[0]):
            why = "its successor would be another gang. Use a Job."
            warn(pods[0], f"{gang.name} is not time-shared, because {why}")
        elif size_of(gang) or gang.hold:  # a claim that is still to come may bring GPUs
            yield SharedGang(gang, origin.terms, pods)
        else:
            warn(pods[0], f"{gang.name} is not time-shared, because it asks for no GPU")


def _is_replica(pod: Object) -> bool:
    return any(owner["kind"] == "ReplicaSet" for owner in pod["metadata"]["ownerReferences"])


def within_limits(round: Round, sharers: Sharers, known: Collection[str]) -> tuple[Round, Sharers]:
    """Newcomers for which the journal has no room are held. A full one would stop all binding."""
    gangs, pods = len(known), sum(len(one.pods) for name, one in sharers.items() if name in known)
    beyond = set()
    for name in sorted(sharers.keys() - set(known)):
        if gangs < MAX_GANGS and pods + len(sharers[name].pods) <= MAX_PODS:
            gangs, pods = gangs + 1, pods + len(sharers[name].pods)
        else:
            beyond.add(name)
    if not beyond:
        return round, sharers
    held = tuple(gang.replace(hold=_FULL) if gang.name in beyond else gang for gang in round.gangs)
    return round.replace(gangs=held), {name: one for name, one in sharers.items() if name not in beyond}
