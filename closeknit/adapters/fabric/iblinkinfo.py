"""`iblinkinfo`: a heading for each switch and adapter with a line for each port, or with `-l` no headings.

A line gives the peer's LID and description, but not whether it is a switch.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.adapters.core.source import Text
from closeknit.adapters.fabric.subnet import CUT_OFF, Subnet
from closeknit.models.errors import quoted

_GUID = r"0x([0-9a-fA-F]{1,16})"
_SIGN = re.compile(r"\d\[[ \xa0\d]{0,4}\][^\S\n]+==\(")
_HEADING = re.compile(rf"(?:Switch:? {_GUID}|CA:) ?(.*):")
_OWN = re.compile(rf'(?:{_GUID} )?(?:"(.*)" )?(\d{{1,5}}) (\d{{1,4}})\[[ \d]*\] ')
_PEER = re.compile(rf' (?:{_GUID} )?(?:(\d{{1,5}}) (\d{{1,4}}))?\[[ \d]*\] "(.*)"(?: \(.*\))?')

_Known = tuple[int, str]
"""What a peer is known by: its LID and its description."""


@dataclass(frozen=True, slots=True)
class _Port:
    guid: int
    known_as: _Known
    is_switch: bool | None
    number: int
    peer: _Known | None
    peer_port: int
    line: int


def recognises(text: Text) -> bool:
    return "==(" in text.content and _SIGN.search(text.content) is not None


def add(text: Text, subnet: Subnet) -> None:
    ports = list(_ports(text))
    lines = Counter(port.guid for port in ports)  # each port of an adapter has a GUID of its own
    on_switches = [one for one in ports if one.is_switch or (one.is_switch is None and lines[one.guid] > 1)]
    switches = defaultdict(set)
    for port in on_switches:
        switches[port.known_as].add(port.guid)
        subnet.switches[port.guid] = port.known_as[1]
    listed = {(port.known_as, port.number) for port in ports}
    has_adapters = len(on_switches) < len(ports)
    for port in ports:
        # Without its own lines, a peer is taken for an adapter unless its port's number is too high for one.
        is_due = has_adapters or port.peer in switches or port.peer_port > 2
        if port.peer and is_due and (port.peer, port.peer_port) not in listed:
            cause = f"port {port.peer_port} of {quoted(port.peer[1])} has no line of its own. {CUT_OFF}"
            raise text.at(port.line).error(cause)
    for port in on_switches:
        if port.peer and port.peer in switches:
            peer, *alike = switches[port.peer]
            if alike:
                raise text.at(port.line).error(
                    f"several switches have LID {port.peer[0]} and the description {quoted(port.peer[1])}."
                    " Start a subnet manager, or use ibnetdiscover."
                )
            subnet.cable((port.guid, port.number), (peer, port.peer_port))
        elif port.peer:
            subnet.adapters[port.guid, port.number] = port.peer[1]


def _ports(text: Text) -> Iterator[_Port]:
    heading = None
    for number, spaced in enumerate(text.content.split("\n"), 1):
        line = " ".join(spaced.split())
        if "==(" not in line:
            heading = _HEADING.fullmatch(line) or heading
            continue
        own, peer = _OWN.fullmatch(line.partition("==(")[0]), _PEER.fullmatch(line.partition(")==>")[2])
        if not own or not peer:
            raise text.at(number).error(f"{quoted(line)} is not a whole line. {CUT_OFF}")
        guid, description, is_switch = own[1], own[2], None
        if description is None and heading:
            guid, description, is_switch = guid or heading[1], heading[2], not guid
        if not guid or description is None:
            raise text.at(number).error("this port has no heading. Is the top of the file missing?")
        known_as = int(own[3]), description.strip()
        peer_known_as = (int(peer[2]), peer[4].strip()) if peer[2] else None
        yield _Port(int(guid, 16), known_as, is_switch, int(own[4]), peer_known_as, int(peer[3] or 0), number)
