"""The questions that gangs ask about a cluster's shared GPUs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from closeknit.adapters.kubernetes.devices.dra.inventory import Inventory
from closeknit.adapters.kubernetes.devices.sharing import kai
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA
from closeknit.adapters.kubernetes.devices.sharing.shares import ShareOffer
from closeknit.adapters.kubernetes.nodes.held_shares import HeldShare, share_held_by, shares_held_on
from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.nodes.machines import gpu_names
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.kinds import POD
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import Requests, requests_of
from closeknit.adapters.kubernetes.objects.store import Name, Store, has_ended


class SharedGpus:
    """No pod is looked at before its share is asked for, so a cluster without shares pays nothing."""

    def __init__(self, store: Store, inventory: Inventory) -> None:
        self._store, self._inventory = store, inventory
        self._hosts: Mapping[str, Host] = {}
        self._offer: ShareOffer | None = None
        self._nodes: dict[Name, str] | None = None
        self._pods: dict[str, set[Name]] = defaultdict(set)
        self._held_by: dict[str, dict[Name, HeldShare]] = {}

    def refresh(self, pods: Iterable[Name], hosts: Mapping[str, Host]) -> bool:
        """True if these pods may have changed a share. `hosts` is a new object whenever hardware changes."""
        if hosts is not self._hosts:
            self._hosts, self._offer, self._held_by = hosts, None, {}
        if self._nodes is None:
            return False
        touched = set[str]()
        for name in pods:
            if node := self._nodes.pop(name, None):
                self._pods[node].discard(name)
                touched.add(node)
            with suppress(*FAULTS):
                raw = self._store.all(POD)[name]
                if raw["spec"].get("nodeName") and not has_ended(raw):
                    node = self._nodes[name] = str(raw["spec"]["nodeName"])
                    self._pods[node].add(name)
                    touched.add(node)
        return bool([self._held_by.pop(node) for node in touched & self._held_by.keys()])

    def is_shared(self, node: str) -> bool:
        """A pod that asks it for plain GPUs may get less."""
        return node in self._hosts and self._hosts[node].cards is not None

    def offer(self) -> ShareOffer:
        if self._offer is None:
            hosts = self._hosts.values()
            cards = dict.fromkeys(host.cards._replace(ids=()) for host in hosts if host.cards)
            whole = [host for host in hosts if NVIDIA in host.plugin_gpus]
            sizes = sorted({kai.size_of(host.labels) for host in whole} - {0})
            self._offer = ShareOffer(tuple(cards), sizes, bool(whole), any(host.slots for host in hosts))
        return self._offer

    def held_share(self, node: str, pod: Name) -> HeldShare | None:
        """None if the pod has what its resources say."""
        if self._nodes is None:
            self._nodes = {}
            self.refresh(self._store.all(POD), self._hosts)
        host = self._hosts.get(node) or Host(node, {})
        if pod not in self._pods[node]:  # it is nominated
            return next((share_held_by(host, *one) for one in self._read([pod], node)), None)
        if node not in self._held_by:
            names = gpu_names(host, self._inventory.on_node.get(node, []))
            self._held_by[node] = shares_held_on(host, names, self._read(sorted(self._pods[node]), node))
        return self._held_by[node].get(pod)

    def _read(self, names: Iterable[Name], node: str) -> list[tuple[PodInfo, Requests]]:
        pods = []
        for name in names:
            with suppress(*FAULTS):  # its translation reports it
                pod = PodInfo(*name, self._store.all(POD)[name]).read(node)
                pods.append((pod, requests_of(pod.raw, pod.spec)))
        return pods
