"""Pre-made volumes and storage capacity, for the waiting pods' claims that wait for their first consumer.

No volume may serve two claims. Local volumes are counted as resources of their nodes, so the solver chooses.
A volume that several nodes reach is no node's resource, so each is set aside for one pod.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from itertools import combinations, cycle

import orjson

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, mapping, texts
from closeknit.adapters.kubernetes.objects.node_terms import terms_of_selector
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.settings import ObjectSource
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.volumes import claims, reach
from closeknit.adapters.kubernetes.volumes.mounts import Mounts, VolumeUser
from closeknit.adapters.kubernetes.volumes.offers import Volume, VolumeOffer, choose
from closeknit.adapters.kubernetes.volumes.reach import NodeIndex, Nodes
from closeknit.models.limits import MAX_REPLICAS
from closeknit.models.units import parse_quantity

LOCAL = "volumes/"
"""Begins the resource that counts a node's volumes that suit one sort of claim."""
_MOST_SORTS = 16
"""Of one class. Each is a resource of the round."""


class VolumeInventory:
    """What there is, whoever waits for it."""

    def __init__(self, store: Store, nodes: NodeIndex, source: ObjectSource) -> None:
        self._store, self.nodes, self._source = store, nodes, source
        self._offers: dict[bytes, VolumeOffer] = {}

    @cached_property
    def _volumes(self) -> tuple[dict[Name, list[Raw]], dict[str, list[tuple[Volume, Raw]]]]:
        """Those that are kept for a claim, and by class those that are available."""
        kept, available = defaultdict(list), defaultdict(list)
        for (_, name), raw in self._store.all(kinds.VOLUME).items():
            with suppress(*FAULTS):  # it is offered to no claim
                if owner := claims.owner_of(raw):
                    kept[owner].append(raw)
                elif claims.is_available(raw, self._source):
                    volume = Volume(claims.size_of(raw), name, self.nodes.of(reach.terms_of_volume(raw)))
                    available[claims.class_of(raw) or ""].append((volume, raw))
        return kept, available

    def kept_for(self, name: Name, claim: Raw) -> Raw | None:
        """The volume that the volume controller is about to bind to it."""
        own = (one for one in self._volumes[0].get(name, ()) if claims.is_kept_for(one, name, claim))
        return next((one for one in own if claims.can_hold(one, claim)), None)

    def offer(self, claim: Raw, storage_class: Raw) -> VolumeOffer:
        """Alike claims get the same object."""
        name = claims.class_of(claim) or ""
        if (key := orjson.dumps((name, claim["spec"]), option=orjson.OPT_SORT_KEYS)) not in self._offers:
            available = self._volumes[1].get(name, ())
            suited = (one for one, raw in available if one.nodes and claims.suits(raw, claim))
            self._offers[key] = VolumeOffer(tuple(sorted(suited)), self._made_for(claim, storage_class))
        return self._offers[key]

    def has_capacity_limits(self, storage_class: Raw) -> bool:
        driver = self._store.get(kinds.CSI_DRIVER, "", str(storage_class.get("provisioner")))
        return bool(driver and flag(mapping(driver, "spec"), "storageCapacity"))

    def _made_for(self, claim: Raw, storage_class: Raw) -> Nodes:
        if not claims.driver_of(storage_class):
            return frozenset()
        allowed = self.nodes.of(reach.terms_of_class(storage_class))
        if not self.has_capacity_limits(storage_class):
            return allowed
        roomy: set[str] = set()
        for pool in self._store.all(kinds.STORAGE_CAPACITY).values():
            is_of_class = pool.get("storageClassName") == claims.class_of(claim)
            if is_of_class and pool.get("nodeTopology") is not None:
                largest = pool.get("capacity") if (most := pool.get("maximumVolumeSize")) is None else most
                if largest is not None and parse_quantity(largest) >= claims.asked_size(claim):
                    where = mapping(pool, "nodeTopology")
                    needs = texts(where, "matchLabels"), entries(where, "matchExpressions")
                    roomy |= self.nodes.of(terms_of_selector(*needs))
        return allowed & roomy


class VolumeSupply:
    def __init__(self, store: Store, mounts: Mounts, inventory: VolumeInventory, can_count: bool) -> None:
        """Without `can_count`, other files say what resources the nodes have."""
        self._store, self._mounts, self._inventory = store, mounts, inventory
        self.offers: dict[Name, VolumeOffer] = {}
        self.charges: dict[Name, tuple[str, ...]] = {}
        """The resources of which a claim takes one."""
        self.capacity: dict[str, Counter[str]] = {}
        """By resource and node."""
        self.nodes: dict[tuple[Name, Name], Nodes] = {}
        """By pod and claim, for volumes that are set aside."""
        pods, classes = mounts.in_turn(), defaultdict[str, dict[Name, VolumeOffer]](dict)
        for name in dict.fromkeys(claim for pod in pods for claim in pod.claims):
            with suppress(*FAULTS):  # its gang reports it
                self._read(name, classes)
        for storage_class, offers in classes.items():
            sorts = {one: frozenset(volume.name for volume in one.volumes) for one in {*offers.values()}}
            if can_count and _can_be_counted(sorts):
                self._count(storage_class, offers, sorts)
            else:
                self._set_aside(pods, offers)

    def _read(self, name: Name, classes: dict[str, dict[Name, VolumeOffer]]) -> None:
        claim = self._store.get(kinds.VOLUME_CLAIM, *name)
        if claim is None or claims.volume_named(claim) or claims.selected_node(claim):
            return
        storage_class = self._store.get(kinds.STORAGE_CLASS, "", class_name := claims.class_of(claim) or "")
        waits = claims.waits_for_consumer(storage_class)
        if storage_class and waits and not self._inventory.kept_for(name, claim):
            self.offers[name] = offer = self._inventory.offer(claim, storage_class)
            if offer.volumes:
                classes[class_name][name] = offer

    def _count(
        self, storage_class: str, offers: dict[Name, VolumeOffer], sorts: dict[VolumeOffer, frozenset[str]]
    ) -> None:
        """By Hall's theorem: a claim counts against every sort whose volumes include all of its own."""
        names: dict[VolumeOffer, str] = {}
        for offer in sorted(dict.fromkeys(offers.values()), key=lambda one: -len(one.volumes)):
            names[offer] = shortened(f"{LOCAL}{storage_class}" + (f"~{len(names) + 1}" if names else ""))
            counts = Counter(node for one in offer.volumes for node in one.nodes)
            self.capacity[names[offer]] = counts | Counter(dict.fromkeys(offer.made_for, MAX_REPLICAS))
        charges = {one: tuple(names[wider] for wider in names if sorts[one] <= sorts[wider]) for one in names}
        self.charges |= {claim: charges[offer] for claim, offer in offers.items()}

    def _set_aside(self, pods: list[VolumeUser], offers: dict[Name, VolumeOffer]) -> None:
        """Each pod in turn gets what it needs at one node. What is left goes round, to give them a choice."""
        free = {volume.name: volume for offer in {*offers.values()} for volume in offer.volumes}
        wanted = {pod.name: its for pod in pods if (its := [one for one in pod.claims if one in offers])}
        shares: dict[Name, set[str]] = {}
        shared: dict[Name, VolumeOffer] = {}

        def within(claim: Name, names: Collection[str]) -> VolumeOffer:
            own = tuple(volume for volume in offers[claim].volumes if volume.name in names)
            return shared.get(claim) or VolumeOffer(own, offers[claim].made_for)

        for pod in (pod for pod in pods if pod.name in wanted):
            own = {claim: within(claim, free) for claim in wanted[pod.name]}
            with suppress(*FAULTS):  # its gang reports it
                if served := _served(own, self._inventory.nodes.of(reach.terms_of_pod(pod.spec))):
                    chosen = choose(own, dict.fromkeys(own, min(served)))
                    shares[pod.name] = {volume.name for volume in chosen.values() if volume}
                    for claim, volume in chosen.items():
                        if len(self._mounts.users(claim)) > 1:  # its pods must agree on the volume
                            only = VolumeOffer((volume,), frozenset()) if volume else None
                            shared[claim] = only or within(claim, ())
            for taken in shares.get(pod.name, ()):
                free.pop(taken, None)
        suited = {offer: {volume.name for volume in offer.volumes} for offer in {*offers.values()}}
        takers = cycle(shares)
        for volume in sorted(free.values(), key=lambda one: (min(one.nodes), len(one.nodes), one)):
            for _, taker in zip(shares, takers, strict=False):
                unshared = (claim for claim in wanted[taker] if claim not in shared)
                if any(volume.name in suited[offers[claim]] for claim in unshared):
                    shares[taker].add(volume.name)
                    break
        for name, own_claims in wanted.items():
            own = {claim: within(claim, shares.get(name, ())) for claim in own_claims}
            self.offers |= own
            served = _served(own, self._inventory.nodes.all)
            self.nodes |= {(name, claim): served for claim in own}


def _can_be_counted(sorts: dict[VolumeOffer, frozenset[str]]) -> bool:
    return (
        len(sorts) <= _MOST_SORTS
        and all(len(volume.nodes) == 1 for offer in sorts for volume in offer.volumes)
        and all(a <= b or b <= a or a.isdisjoint(b) for a, b in combinations(sorts.values(), 2))
    )


def _served(offers: dict[Name, VolumeOffer], nodes: Nodes) -> Nodes:
    """Those at which each of one pod's claims gets a volume."""
    for offer in offers.values():
        nodes &= offer.made_for.union(*{volume.nodes for volume in offer.volumes})
    if len(offers) == 1:
        return nodes
    return frozenset(n for n in nodes if len(choose(offers, dict.fromkeys(offers, n))) == len(offers))
