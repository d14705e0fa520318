"""What a Node object says by itself.

A node's `allocatable` resources, labels, taints and `InternalIP` are used. One that is cordoned, being
deleted or not ready takes no new pods.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address

import orjson

from closeknit.adapters.kubernetes.devices.sharing import hami, koordinator, replicas
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA, Cards
from closeknit.adapters.kubernetes.objects import fields, gpus
from closeknit.models import Machine, Node, Role, Taint
from closeknit.models.limits import MAX_GPUS_PER_NODE, MAX_NAME, MAX_QUANTITY
from closeknit.state.cluster.selection import HARD, mismatch, untolerated

_IPV4 = re.compile(r"\.".join(["(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"] * 4))
_CORDON_TAINT = "node.kubernetes.io/unschedulable"


@dataclass(frozen=True, eq=False)
class Allocatable:
    resources: dict[str, float]
    gpus: dict[str, int]
    """By extended resource."""
    amounts: dict[str, float]
    """All that the node states."""


@dataclass(slots=True)
class Host:
    name: str
    labels: dict[str, str]
    allocatable: Allocatable | None = None
    """None if only a ResourceSlice or a HyperNode tells of the node."""
    taints: tuple[Taint, ...] = ()
    ip: str | None = None
    unschedulable: bool = False
    unready_since: float | None = None
    cards: Cards | None = None
    """Its GPUs, if it says that it shares them out."""

    def offers(self, resource: str) -> bool:
        return bool(self.allocatable and self.allocatable.amounts.get(resource))

    @property
    def plugin_gpus(self) -> dict[str, int]:
        """By extended resource."""
        return self.allocatable.gpus if self.allocatable else {}

    @property
    def slots(self) -> int:
        """Its plugin's GPUs, if they are more than its whole ones."""
        stated = int(self.allocatable.amounts.get(NVIDIA, 0)) if self.cards and self.allocatable else 0
        return stated if stated > self.plugin_gpus.get(NVIDIA, 0) else 0

    def suits(self, role: Role) -> bool:
        node = Node.model_construct(name=self.name, labels=self.labels, taints=self.taints)
        if self.unschedulable or mismatch(role, node) or untolerated(role, node, HARD):
            return False
        has = self.allocatable.resources if self.allocatable else {}
        return all(has.get(name, amount) >= amount for name, amount in role.resources.items())


def is_node_name(name: str) -> bool:
    """In a round, commas and brackets make a range of names."""
    return len(name) <= MAX_NAME and name.isprintable() and not any(sign in name for sign in "[],")


def host_of(name: str, raw: fields.Raw, has_binder: bool) -> Host:
    spec, status = fields.mapping(raw, "spec"), fields.mapping(raw, "status")
    host = Host(name, fields.texts(raw["metadata"], "labels"))
    stated = status.get("allocatable") or status.get("capacity") or gpus.counted(host.labels)
    host.allocatable = _allocatable(orjson.dumps(stated))
    amounts, notes = host.allocatable.amounts, fields.texts(raw["metadata"], "annotations")
    host.cards = (
        hami.cards_of(notes, gpus.model_of(host.labels), has_binder)
        or koordinator.cards_of(amounts)
        or replicas.cards_of(host.labels, amounts)
    )
    if host.cards:
        host.allocatable = _of_cards(host.allocatable, host.cards.gpus)
    host.unschedulable = spec.get("unschedulable") in (True, "true") or "deletionTimestamp" in raw["metadata"]
    if taints := fields.entries(spec, "taints"):
        # A cordon stays one fact, which the solver can change without indexing the cluster again.
        kept = (taint for taint in taints if not host.unschedulable or taint.get("key") != _CORDON_TAINT)
        host.taints = tuple(_taint(one.get("key"), one.get("value"), one.get("effect")) for one in kept)
    ready = fields.condition(raw, "Ready")
    if ready and ready.get("status") not in ("True", True):
        host.unschedulable, host.unready_since = True, fields.moment(ready.get("lastTransitionTime"))
    for address in fields.entries(status, "addresses"):
        if address.get("type") == "InternalIP" and host.ip is None:
            host.ip = _address(str(address.get("address")))
    return host


def _address(text: str) -> str | None:
    if _IPV4.fullmatch(text):
        return text
    try:
        return str(ip_address(text))
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _taint(key: object, value: object, effect: object) -> Taint:
    return Taint.parse({"key": key, "value": value, "effect": effect})


@lru_cache(maxsize=4096)
def _allocatable(spelled: bytes) -> Allocatable:
    stated = {"allocatable": orjson.loads(spelled)}
    for name, amount in fields.mapping(stated, "allocatable").items():
        if str(amount).endswith(("E", "Ei")) or (str(amount).isdigit() and int(amount) > MAX_QUANTITY):
            stated["allocatable"][name] = MAX_QUANTITY  # virtual nodes say so for "unlimited"
    amounts = fields.quantities(stated, "allocatable")
    Machine.parse({"resources": amounts})
    counts = {name: int(amount) for name, amount in amounts.items() if gpus.is_gpu(name) and amount >= 1}
    others = {name: amount for name, amount in amounts.items() if not gpus.is_gpu(name)}
    return Allocatable(others, {name: min(n, MAX_GPUS_PER_NODE) for name, n in counts.items()}, amounts)


@lru_cache(maxsize=4096)
def _of_cards(stated: Allocatable, counts: tuple[tuple[str, int], ...]) -> Allocatable:
    return Allocatable(stated.resources, {name: count for name, count in counts if count}, stated.amounts)


def cut_short(host: Host) -> str | None:
    """A warning if it states more GPUs than a node may have."""
    for name, count in () if host.cards else host.plugin_gpus.items():
        if host.allocatable and (stated := int(host.allocatable.amounts[name])) > count:
            cause = f"Node {host.name} has {stated:,} {name}, of which the limit of {count} are used"
            return f"{cause}. If they are replicas, it needs the label nvidia.com/gpu.replicas"
    return None
