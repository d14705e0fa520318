"""Cables in our own description of a network, and as the entries of a ConfigMap."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from closeknit.adapters.fabric.names import natural
from closeknit.adapters.fabric.wiring import Wiring
from closeknit.adapters.writers.serial import serialise
from closeknit.models import hostlist


def write_wiring(wiring: Wiring, estimated: Sequence[str] = ()) -> str:
    """Switches with the same hosts share an entry, and so do those with the same links."""
    held, linked = defaultdict(set), defaultdict(set)
    for host, switches in wiring.hosts.items():
        for switch in switches:
            held[switch].add(host)
    for ends in wiring.links:
        # From the end that has hosts, if one has, so that all leaves of a spine are one entry.
        start, end = sorted(ends, key=lambda switch: switch not in held)
        linked[start].add(end)

    alike, fans = defaultdict(list), defaultdict(list)
    for switch in sorted(wiring.switches, key=natural):
        alike[frozenset(held.get(switch, ())), switch in wiring.edge].append(switch)
        if switch in linked:
            fans[frozenset(linked[switch])].append(switch)
    document: dict[str, Any] = {
        "version": 1,
        "switches": [
            {"name": _listed(switches)}
            | ({"hosts": _listed(hosts)} if hosts else {})
            | ({"unnamed": True} if unnamed else {})
            for (hosts, unnamed), switches in alike.items()
        ],
        "links": [{"from": _listed(starts), "to": _listed(ends)} for ends, starts in fans.items()],
        "latencies": {level: f"{max(round(hop * 1e9), 1)}ns" for level, hop in wiring.latencies.items()},
        "estimated": list(estimated),
    }
    return serialise({key: value for key, value in document.items() if value}, "yaml")


def _listed(names: Iterable[str]) -> str:
    return hostlist.compress(sorted(names, key=lambda name: (natural(name), name)))
