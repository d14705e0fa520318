"""LLDP neighbours, as `lldpctl -f json` or `-f json0` prints them on a host or on a switch.

The output does not say where it was taken, so that is the file's name, or its key in one mapping such as
`{"gpu01": {"lldp": ...}}`. Ports slower than 10 Gb/s and interfaces named `mgmt` are passed over. So is a
switch whose hosts lie in several leaves, with a warning. LLDP may show only part of a network, so it sets no
boundary.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from closeknit.adapters.core.source import Decoded, Part, SourceLocation
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.part import part_of_wiring
from closeknit.adapters.fabric.wiring import Wiring, pair
from closeknit.models.errors import quoted

_SLOW = re.compile(r"(?:10|100|1000|2p5Gig|5Gig)Base", re.IGNORECASE)
_MANAGEMENT = re.compile(r"mgmt|management", re.IGNORECASE)
_SWITCH_SYSTEM = re.compile(r"sonic|cumulus|arista|cisco|junos|onyx|switch", re.IGNORECASE)
_AFFIX = re.compile(r"^lldp(?:ctl)?[-_.]|[-_.]lldp(?:ctl)?$")


@dataclass(frozen=True)
class _Neighbour:
    name: str
    is_host: bool


def _is_output(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"lldp"}


def recognises(document: Decoded) -> bool:
    members = list(document.value.values()) if isinstance(document.value, dict) else []
    return _is_output(document.value) or (bool(members) and all(map(_is_output, members)))


def read(documents: list[Decoded]) -> list[Part]:
    seen: dict[str, list[_Neighbour]] = {}
    for document in documents:
        location = document.locate(())
        outputs = document.value
        if _is_output(outputs):
            outputs = {_AFFIX.sub("", names.of_file(location.file)): outputs}
        for owner, output in outputs.items():
            if not owner or owner in seen or names.plain(owner) != owner:
                raise location.error(
                    "LLDP's output does not say where it was taken. Name each file after its host,"
                    ' or give one mapping such as {"gpu01": {"lldp": ...}}.'
                )
            seen[owner] = list(_neighbours(output["lldp"]))
    whole = SourceLocation(documents[0].locate(()).file)
    return [part_of_wiring(_wiring(seen, whole), whole)]


def _each(value: Any) -> list[dict[str, Any]]:
    """lldpd writes a list of one as its item, except in json0."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _field(holder: Any, *path: str) -> str:
    for key in path:
        holder = next(iter(_each(holder)), {}).get(key)
    if found := _each(holder):
        holder = found[0].get("value")
    return holder if isinstance(holder, str) else ""


def _keyed(value: Any, own_key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """An interface or a chassis is under its name, or else holds `own_key` and perhaps a name."""
    for item in _each(value):
        if own_key in item:
            yield _field(item, "name"), item
        else:
            yield from ((name, body) for name, body in item.items() if isinstance(body, dict))


def _neighbours(lldp: Any) -> Iterator[_Neighbour]:
    for interface, body in (one for top in _each(lldp) for one in _keyed(top.get("interface"), "chassis")):
        speed = _field(body, "port", "auto-negotiation", "current")
        if _SLOW.match(speed) or _MANAGEMENT.search(interface):
            continue
        for name, chassis in _keyed(body.get("chassis"), "id"):
            able = {str(one.get("type")): one.get("enabled") for one in _each(chassis.get("capability"))}
            system = _field(chassis, "descr")
            is_server = "Linux" in system and _field(body, "port", "id", "type") == "mac"
            is_host = able.get("Station") is True or (is_server and not _SWITCH_SYSTEM.search(system))
            if name or not is_host:  # an adapter's firmware speaks too, with no name
                name = names.plain(name or _field(chassis, "id"))
                yield from [_Neighbour(name, is_host)] if name else []


def _wiring(seen: dict[str, list[_Neighbour]], whole: SourceLocation) -> Wiring:
    spelling = names.unify([*seen, *(one.name for found in seen.values() for one in found)])
    switches = {spelling[one.name] for found in seen.values() for one in found if not one.is_host}
    for owner, found in seen.items():
        if len({one.name for one in found if one.is_host}) > 1:
            switches.add(spelling[owner])
    held = defaultdict(set)
    links: dict[tuple[str, str], float | None] = {}
    for owner, found in seen.items():
        for one, other in ((spelling[owner], spelling[neighbour.name]) for neighbour in found):
            if one in switches and other in switches:
                links[pair(one, other)] = None
            elif one in switches or other in switches:
                switch, host = (one, other) if one in switches else (other, one)
                held[switch].add(host)
    if not held:
        raise whole.error("shows no host on a switch port of 10 Gb/s or more. Is LLDP on at both ends?")
    if wide := _spanning(held):
        whole.warn(f"{quoted(','.join(wide))} span several leaves, and are left out as a management network")
    hosts = defaultdict(list)
    for switch in sorted(held.keys() - wide):
        for host in held[switch]:
            hosts[host].append(switch)
    links = {ends: None for ends in sorted(links) if set(wide).isdisjoint(ends)}
    return Wiring({host: tuple(hosts[host]) for host in sorted(hosts)}, links, is_whole=False)


def _spanning(held: dict[str, set[str]]) -> list[str]:
    """The switches whose hosts lie in several leaves. Rails, which agree on their hosts, go first."""
    alike = Counter(frozenset(hosts) for hosts in held.values())
    leaf_of: dict[str, str] = {}
    wide = []
    for switch in sorted(held, key=lambda name: (-alike[frozenset(held[name])], len(held[name]), name)):
        met = {leaf_of[host] for host in held[switch] if host in leaf_of}
        if len(met) > 1:
            wide.append(switch)
        else:
            leaf_of |= dict.fromkeys(held[switch], min(met, default=switch))
    return wide
