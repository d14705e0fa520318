"""An InfiniBand subnet as its tools report it, and the hosts and switches that its descriptions name."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from closeknit.adapters.core.source import SourceLocation
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.wiring import Wiring, pair
from closeknit.models.limits import MAX_NODES

CUT_OFF = "Is the file cut off?"

Port = tuple[int, int]
"""A switch's GUID, and the number of one of its ports."""

_HOST = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}")
_VENDOR = re.compile(r"Mellanox Technologies|QLogic .*HCA|^MT\d{4,5} |^(?:HCA-|mlx\d_|hfi1_|qib)\d+$")
_DEFAULT_HOSTS = ("localhost", "ubuntu")
_MANAGED = re.compile(r"MF0;([^:]+):[^/]*(?:/(\w+))?/U\d+")


@dataclass
class Subnet:
    switches: dict[int, str] = field(default_factory=dict)
    """Each one's description, by its GUID."""
    adapters: dict[Port, str] = field(default_factory=dict)
    """The description of the adapter on each port that has one."""
    cables: set[tuple[Port, Port]] = field(default_factory=set)
    """Between switches, the lesser port first."""

    def cable(self, one: Port, other: Port) -> None:
        self.cables.add((one, other) if one < other else (other, one))


def is_aggregation(adapter: str) -> bool:
    """SHARP's engine in a switch shows as an adapter, on spines too."""
    return "Aggregation Node" in " ".join(adapter.split())


def host_of(adapter: str) -> str | None:
    """A host writes `name device` into its adapters. Until it has, they bear a default."""
    words = adapter.split()
    if not words or _VENDOR.search(" ".join(words)) or not _HOST.fullmatch(words[0]):
        return None
    return None if words[0].lower().partition(".")[0] in _DEFAULT_HOSTS else words[0]


def wiring_of(subnet: Subnet, whole: SourceLocation) -> Wiring:
    name_of = _switch_names(subnet.switches)
    held = [
        (name_of[guid], host_of(adapter))
        for (guid, _), adapter in subnet.adapters.items()
        if not is_aggregation(adapter)
    ]
    spelling = names.unify(host for _, host in held if host)
    if not subnet.switches:
        raise whole.error("shows no switch. Run the tool on a host whose InfiniBand port is up.")
    if not spelling:
        raise whole.error("no adapter on a switch bears a host's name. Is rdma-ndd running on the hosts?")
    if len(spelling) > MAX_NODES:
        raise whole.error(f"takes the round past its limit of {MAX_NODES:,} nodes", "pastLimit")
    hosts = defaultdict(set)
    for switch, host in held:
        if host:
            hosts[spelling[host]].add(switch)
    if unnamed := [switch for switch, host in held if not host]:
        whole.warn(f"{len(unnamed):,} of the {len(held):,} adapters bear no host's name, and are left out")
    links = {pair(name_of[one], name_of[other]) for (one, _), (other, _) in subnet.cables if one != other}
    return Wiring(
        {host: tuple(sorted(hosts[host])) for host in sorted(hosts, key=names.natural)},
        dict.fromkeys(sorted(links)),
        frozenset(unnamed).difference(*hosts.values()),
    )


def _switch_names(switches: dict[int, str]) -> dict[int, str]:
    """The name that its owner gave it, or else its GUID."""
    given = {guid: _given_name(description) for guid, description in switches.items()}
    bearers = Counter(given.values())
    return {guid: name if name and bearers[name] == 1 else f"S-{guid:016x}" for guid, name in given.items()}


def _given_name(description: str) -> str:
    if managed := _MANAGED.fullmatch(description):
        description = "-".join(filter(None, managed.groups()))
    elif "Mellanox Technologies" in " ".join(description.split()):
        return ""
    return "-".join(re.findall(r"[A-Za-z0-9_.]+", description))[:100]
