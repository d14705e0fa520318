"""The node labels by which clouds and topology tools describe a network."""

from collections import Counter

ZONES = ("topology.kubernetes.io/region", "topology.kubernetes.io/zone")


def _under(prefix: str, *names: str) -> tuple[str, ...]:
    return tuple(prefix + name for name in names)


_SWITCHES = (
    _under("fabric.topograph.run/tier-", *map(str, range(11, -1, -1))),
    _under("network.topology.nvidia.com/", "datacenter", "core", "spine", "block", "leaf"),
    _under("cloud.google.com/gce-topology-", "block", "subblock", "host"),
    _under("topology.k8s.aws/network-node-layer-", "1", "2", "3", "4"),
    _under("oci.oraclecloud.com/rdma.", "hpc_island_id", "network_block_id", "local_block_id"),
    _under("oci.oraclecloud.com/host.", "network_block_id", "rack_id"),
    _under("backend.coreweave.cloud/", "fabric", "superpod", "leafgroup"),
    _under("topology.nebius.com/", "gpu-cluster-id", "tier-2", "tier-1", "tier-0"),
    ("agentpool", "ib/torset"),
    ("topology.amd.com/rack",),
    _under("network.kubenexus.io/", "az", "fabric-id", "rack-id"),
    _under("cloud.provider.com/topology-", "block", "rack"),
)
"""Each widest first."""
_NVLINK = (
    _under("accelerator.topograph.run/", "domain", "sub-domain"),
    ("nvidia.com/gpu.clique",),
    ("network.topology.nvidia.com/accelerator",),
    ("topology.k8s.aws/ultraserver-id",),
    ("oci.oraclecloud.com/host.gpu_memory_fabric_id",),
    ("ds.coreweave.com/nvlink.domain",),
)
_ONLY_ABOVE = {"agentpool"}
"""Every AKS node has a pool, which alone says nothing of switches."""
KNOWN = frozenset(label for family in (ZONES, *_SWITCHES, *_NVLINK) for label in family)


def _commonest(families: tuple[tuple[str, ...], ...], carried: Counter[str]) -> list[str]:
    best = max(families, key=lambda family: max(carried[key] for key in family if key not in _ONLY_ABOVE))
    found = [key for key in best if carried[key]]
    return [] if set(found) <= _ONLY_ABOVE else found


def switch_labels(carried: Counter[str]) -> list[str]:
    """Takes how many nodes carry each label."""
    return _commonest(_SWITCHES, carried)


def nvlink_labels(carried: Counter[str]) -> list[str]:
    return _commonest(_NVLINK, carried)
