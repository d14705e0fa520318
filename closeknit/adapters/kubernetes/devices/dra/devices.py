"""What a device of a ResourceSlice is, whichever version or driver spells it."""

import re
from functools import cache
from typing import Any

from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.models import Device, Gpu, Nic
from closeknit.models.units import parse_bandwidth, parse_quantity

_FACTS = {
    "type": "type",
    "productname": "model",
    "model": "model",
    "numanode": "numa",
    "numa": "numa",
    "pcieswitch": "pcie",
    "pcieroot": "root",
    "pcibusid": "bus",
    "pciebusid": "bus",
    "rail": "rail",
    "nvlinkdomain": "nvlink",
    "nvlinkpeers": "peers",
    "nvlinkbandwidth": "bandwidth",
    "rdma": "rdma",
    "memory": "memory",
    "gpumemory": "memory",
    "vram": "memory",
}
_NIC_DRIVERS = re.compile(r"(?:^|\.)dra\.net$|sriov|rdma|(?:^|[./-])(?:nic|efa)(?:$|[./-])")
_NOT_WHOLE = ("mig", "vfio", "partition", "amdgpu-partition", "vf")


@cache
def fact_of(name: str) -> str | None:
    """`numa-node`, `numa_node` and `dra.net/numaNode` are one fact."""
    return _FACTS.get(re.sub(r"[-_.]", "", name.rpartition("/")[2]).lower())


def value_of(attribute: Any) -> Any:
    """Of `{int: 0}`, `{intValue: 0}` or a bare `0`."""
    return next(iter(attribute.values()), None) if type(attribute) is dict else attribute


def amount_of(capacity: Any) -> Any:
    return capacity.get("value") if type(capacity) is dict else capacity


def device_of(driver: str, pool: str, raw: Raw) -> Device:
    """Peers and counters are as stated. They may name what the node does not have."""
    facts = {fact_of(name): value_of(value) for name, value in mapping(raw, "attributes").items()}
    facts |= {fact_of(name): amount_of(value) for name, value in mapping(raw, "capacity").items()}
    # The kernel says -1 where it does not know.
    facts = {fact: value for fact, value in facts.items() if value not in (None, "", -1, "-1")}
    pcie = facts.get("pcie", facts.get("root"))
    fields: Raw = {"name": raw["name"], "numa": facts.get("numa"), "pcie": pcie}
    fields["consumes"] = {
        counter_name(driver, pool, drawn["counterSet"], name): parse_quantity(amount_of(amount))
        for drawn in entries(raw, "consumesCounters")
        for name, amount in mapping(drawn, "counters").items()
    }
    kind = str(facts.get("type", "")).lower()
    if kind == "gpu" or ("gpu" in driver and kind not in _NOT_WHOLE and "rdma" not in facts):
        peers = facts.get("peers", "")
        peers = peers if isinstance(peers, list) else str(peers).replace(",", " ").split()
        fields |= {key: facts.get(key) for key in ("model", "memory", "nvlink")} | {"nvlinkPeers": peers}
        fields["attributes"] = {"busId": facts["bus"]} if "bus" in facts else {}
        if "bandwidth" in facts:  # a small number is in GB/s
            bandwidth = parse_bandwidth(facts["bandwidth"])
            fields["nvlinkBandwidth"] = bandwidth * 1e9 if bandwidth < 1e6 else bandwidth
        return Gpu.parse(fields)
    if "rdma" in facts or _NIC_DRIVERS.search(driver):
        return Nic.parse(fields | {"rail": facts.get("rail")})
    return Device.parse(fields)


def counter_name(driver: str, pool: str, counter_set: str, counter: str) -> str:
    return shortened("/".join(filter(None, (driver, pool, counter_set, counter))))
