"""What one pod's volumes ask of its node, or why it cannot start yet."""

from collections import Counter

from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.node_terms import Terms, named, only_node
from closeknit.adapters.kubernetes.objects.pods import NotYetError, PodInfo
from closeknit.adapters.kubernetes.volumes import claims, reach
from closeknit.adapters.kubernetes.volumes.mounts import claims_of

_ONE_POD, _MANY_NODES = "ReadWriteOncePod", frozenset(("ReadWriteMany", "ReadOnlyMany"))


class VolumeNeeds:
    def __init__(self, tracker: DependencyTracker, pod: PodInfo) -> None:
        self._tracker, self._pod, self._storage = tracker, pod, tracker.cluster.storage
        self._terms: list[Terms] = []
        self.confined: dict[str, list[Terms]] = {}
        """The claims whose volume or class keeps the pod to some nodes."""
        self.resources = Counter[str]()
        self.sole: list[str] = []
        """The claims that only one pod may use."""
        self.unbound: dict[str, tuple[str, ...]] = {}
        """The claims whose volume will be this node's alone, each with its resources."""

    def terms(self) -> list[Terms]:
        """A node must meet one term of each list. Its other fields are known after this."""
        resources, closed = self._tracker.ask(self._storage.attached, (self._pod.namespace, self._pod.name))
        self._charge(resources)
        self._mount()
        if self.contested():
            self._tracker.needs["turn", "volumes"] = None
        return self._terms + ([named("NotIn", closed)] if closed else [])

    def contested(self) -> tuple[str, ...]:
        return () if self._pod.node else (*self.sole, *self.unbound)

    def _mount(self) -> None:
        pod = self._pod
        volumes = entries(pod.spec, "volumes")
        ephemeral = {f"{pod.name}-{one['name']}" for one in volumes if "ephemeral" in one}
        for name in claims_of(pod):
            claim = self._tracker.get(kinds.VOLUME_CLAIM, name)
            if claim is None:
                raise self._missing("PersistentVolumeClaim", name)
            if "deletionTimestamp" in claim["metadata"]:
                raise NotYetError(f"its PersistentVolumeClaim {name} is being deleted")
            if mapping(claim, "status").get("phase") == "Lost":
                raise NotYetError(f"its PersistentVolumeClaim {name} has lost its volume")
            if name in ephemeral and not _is_owned(claim, pod):
                raise NotYetError(f"the PersistentVolumeClaim {name} was not made for its ephemeral volume")
            if _ONE_POD in claims.modes_of(claim):
                own = pod.namespace, pod.name
                if holder := self._tracker.ask(self._storage.holder, (pod.namespace, name), own):
                    raise NotYetError(f"pod {holder} uses its {_ONE_POD} claim {name}")
                self.sole.append(name)
            if volume := claims.volume_named(claim):
                self._bound(name, claim, volume)
            else:
                self._unbound(name, claim)

    def _bound(self, name: str, claim: Raw, volume_name: str) -> None:
        if (volume := self._tracker.get(kinds.VOLUME, volume_name)) is None:
            raise self._missing("PersistentVolume", volume_name)
        if not claims.is_bound(claim):
            phase, owner = mapping(claim, "status").get("phase"), claims.owner_of(volume)
            will_be = phase is None and owner in (None, (self._pod.namespace, name))
            if self._tracker.source.is_reconciled or not (phase == "Bound" or will_be):
                raise NotYetError(f"its PersistentVolumeClaim {name} is not bound to {volume_name} yet")
        self._confine(name, reach.terms_of_volume(volume))

    def _unbound(self, name: str, claim: Raw) -> None:
        tracker, pod = self._tracker, self._pod
        class_name = claims.class_of(claim)
        storage_class = tracker.get(kinds.STORAGE_CLASS, class_name) if class_name else None
        is_new = not tracker.source.is_reconciled and "uid" not in claim["metadata"]
        if class_name is None and is_new and not tracker.store.all(kinds.STORAGE_CLASS):
            cause = "the files hold no StorageClass, so new claims get a default one that all nodes can use"
            tracker.warn(cause)
        elif storage_class is None and class_name:
            raise self._missing("StorageClass", class_name)
        elif storage_class and claims.waits_for_consumer(storage_class) and not pod.node:
            self._first_consumer(name, claim, storage_class)
        elif storage_class and is_new and claims.driver_of(storage_class):
            self._confine(name, reach.terms_of_class(storage_class))
        else:
            raise NotYetError(f"its PersistentVolumeClaim {name} is not bound")

    def _first_consumer(self, name: str, claim: Raw, storage_class: Raw) -> None:
        tracker, namespace, class_name = self._tracker, self._pod.namespace, claims.class_of(claim)
        if kept := tracker.ask(self._storage.kept_for, (namespace, name)):
            self._confine(name, reach.terms_of_volume(kept))
            return
        asks = tracker.ask(self._storage.unbound, (namespace, self._pod.name), (namespace, name), class_name)
        if asks.nodes == frozenset() or not (asks.has_volumes or claims.driver_of(storage_class)):
            lack = "has no capacity" if claims.driver_of(storage_class) else "has no free volume"
            raise NotYetError(f"the StorageClass {class_name} {lack} for its PersistentVolumeClaim {name}")
        self._charge(dict.fromkeys(asks.resources, 1))
        if asks.nodes:
            self._terms.append(named("In", asks.nodes))
        elif not asks.has_volumes:
            self._confine(name, reach.terms_of_class(storage_class))
        if selected := claims.selected_node(claim):
            self._terms.append(only_node(selected))
        elif asks.resources or _MANY_NODES.isdisjoint(claims.modes_of(claim)):
            self.unbound[name] = asks.resources

    def _confine(self, name: str, terms: list[Terms]) -> None:
        if terms:
            self._terms += terms
            self.confined[name] = terms

    def _charge(self, resources: dict[str, int]) -> None:
        self.resources.update(resources)
        self._tracker.needs |= {("volumes", name): None for name in resources}

    def _missing(self, kind: str, name: str) -> NotYetError:
        advice = "Add its manifest, or `kubectl get pvc,pv,sc -A -o yaml`"
        return NotYetError(self._tracker.source.lacks(f"its {kind} {name}", advice))


def _is_owned(claim: Raw, pod: PodInfo) -> bool:
    owners = (one for one in entries(claim["metadata"], "ownerReferences") if one.get("controller"))
    own = pod.name, pod.raw["metadata"].get("uid")
    return any((one.get("name"), one.get("uid")) == own for one in owners)
