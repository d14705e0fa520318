"""Whether a pod could ever run: on some node that is empty and not cordoned. In doubt it could."""

from dataclasses import replace

import orjson

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.devices.sharing import hami
from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.objects import gpus
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.requests import Requests
from closeknit.models import Role


def could_run(cluster: ClusterIndex, spelled: bytes, requests: Requests, terms: bytes = b"[]") -> bool:
    """`spelled` is its role. Only the nodes that meet the lists of `terms` count."""
    if not cluster.owns_hardware():
        return True
    role = Role.parse(orjson.loads(spelled) | {"name": "any"})
    hosts = (cluster.hosts[name] for name in cluster.storage.reach.of(orjson.loads(terms)))
    return any(
        all(_has(cluster, host, *one) for one in requests.amounts.items())
        and replace(host, unschedulable=False).suits(role)
        for host in hosts
    )


def _has(cluster: ClusterIndex, host: Host, name: str, amount: float) -> bool:
    if not host.allocatable or name.startswith(EXCLUSIVE) or name in hami.RESOURCES:
        return True
    if host.name in cluster.inventory.on_node and (gpus.is_gpu(name) or cluster.class_for(name, host.name)):
        return True
    return host.allocatable.amounts.get(name, 0) >= amount
