"""Our own description of a network, as a ConfigMap or a file holds it: switches, links and latencies.

In a fabric file, a switch may be in several entries, and the `to` of a link may also name hosts. With no
links at all, no boundary is set. Latencies are in `ns`, `us` or `ms`, and become the round's `levelCosts`.
The level `node` is the hop from a host to its leaf. `estimated` is only a note.
"""

import re
from collections import defaultdict
from itertools import product
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from closeknit.adapters.core.source import Decoded, Part, SourceLocation
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.part import part_of_wiring
from closeknit.adapters.fabric.wiring import Wiring, pair
from closeknit.models import hostlist
from closeknit.models.document import PRINTABLE, Document, Name
from closeknit.models.errors import InputError, Place, quoted, unknown
from closeknit.models.limits import MAX_NODES
from closeknit.models.round import Version

MAX_CABLES = 2_000_000

_LATENCY = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,12})?) ?(ns|[u\u00b5\u03bc]s|ms)")
_LEVEL = re.compile(r"node|leaf|spine|core|tier(?:[4-9]|1[0-6])")


def _seconds(value: object) -> float:
    match = _LATENCY.fullmatch(str(value).strip())
    if not match or not float(match[1]):
        raise ValueError(f"{quoted(value)} is not a latency. Write such as 300ns or 1.5us.")
    return float(match[1]) * {"ns": 1e-9, "ms": 1e-3}.get(match[2], 1e-6)


def _level(name: str) -> str:
    if not _LEVEL.fullmatch(name):
        raise ValueError(unknown("level", name, ("node", "leaf", "spine", "core", "tier4")))
    return name


def _joined(value: Any) -> Any:
    is_names = isinstance(value, list) and all(isinstance(item, str | int) for item in value)
    return ",".join(map(str, value)) if is_names else value


def _named(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


Latency = Annotated[float, PlainValidator(_seconds)]
Names = Annotated[str, Field(pattern=PRINTABLE), BeforeValidator(_joined)]


class Switches(Document):
    name: Names
    hosts: Names = ""
    """Each is cabled to every one of these switches."""
    unnamed: bool = False
    """They hold adapters whose hosts are not known."""


class Links(Document):
    """Every switch at one end is cabled to every switch or host at the other."""

    start: Names = Field(alias="from")
    to: Names
    latency: Latency | None = None


class Latencies(Document):
    latencies: dict[Annotated[str, AfterValidator(_level)], Latency] = Field(default_factory=dict)


class Stored(Latencies):
    version: Version = 1
    switches: tuple[Annotated[Switches, BeforeValidator(_named)], ...]
    links: tuple[Links, ...] = ()
    estimated: tuple[Name, ...] = ()
    """The levels whose latency is a guess."""


class _Cables:
    """Writes ranges out, within a limit on all of them."""

    def __init__(self) -> None:
        self.left = MAX_CABLES

    def between(self, ones: list[str], others: list[str], place: Place) -> list[tuple[str, str]]:
        self.left -= len(ones) * max(len(others), 1)
        if self.left < 0:
            raise InputError(
                f"takes the fabric past its limit of {MAX_CABLES:,} cables", place, code="pastLimit"
            )
        return list(product(ones, others))


def _expanded(listed: str, place: Place) -> list[str]:
    try:
        return hostlist.expand(listed or ",")
    except ValueError as error:
        raise InputError(str(error) if listed else "must not be empty", place) from None


def recognises(document: Decoded) -> bool:
    return isinstance(document.value, dict) and "switches" in document.value and "nodes" not in document.value


def read(documents: list[Decoded]) -> list[Part]:
    return [part_of_wiring(wiring_of(one), SourceLocation(one.locate(()).file)) for one in documents]


def wiring_of(document: Decoded) -> Wiring:
    return document.read(lambda raw: _wiring(Stored.parse(raw)))


def _wiring(stored: Stored) -> Wiring:
    cables = _Cables()
    switches: set[str] = set()
    edge: set[str] = set()
    plugged: list[tuple[str, str]] = []
    for position, entry in enumerate(stored.switches):
        place = ("switches", position)
        alike = _expanded(entry.name, (*place, "name"))
        held = _expanded(entry.hosts, (*place, "hosts")) if entry.hosts else []
        plugged += cables.between(alike, held, place)
        switches.update(alike)
        edge.update(alike if entry.unnamed else ())
    spelling = names.unify(host for _, host in plugged)
    if len(spelling) > MAX_NODES:
        raise InputError(f"hold more than the limit of {MAX_NODES:,} hosts", ("switches",), code="pastLimit")
    if not plugged:
        raise InputError("no switch lists any hosts", ("switches",))

    links: dict[tuple[str, str], float | None] = {}
    to_hosts = []
    for position, link in enumerate(stored.links):
        place, ends = ("links", position), []
        for key, listed in (("from", link.start), ("to", link.to)):
            ends.append(_expanded(listed, (*place, key)))
            for name in (name for name in ends[-1] if name not in switches and name not in spelling):
                raise InputError(
                    unknown("switch", name, sorted(switches), "switches"), (*place, key), code="unknownName"
                )
        for one, other in cables.between(ends[0], ends[1], place):
            if one in switches and other in switches:
                links[pair(one, other)] = link.latency or links.get(pair(one, other))
            elif one in switches or other in switches:
                plugged.append((one, other) if one in switches else (other, one))
                to_hosts += [link.latency] if link.latency else []
            else:
                raise InputError(f"{quoted(one)} and {quoted(other)} are both hosts", place)

    hosts = defaultdict(set)
    for switch, host in plugged:
        hosts[spelling[host]].add(switch)
    latencies = {"node": sorted(to_hosts)[len(to_hosts) // 2]} if to_hosts else {}
    return Wiring(
        {host: tuple(sorted(own)) for host, own in hosts.items()},
        links,
        frozenset(edge),
        latencies | stored.latencies,
        is_whole=bool(links),
    )
