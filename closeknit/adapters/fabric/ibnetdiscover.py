"""`ibnetdiscover`: a record for each switch and adapter, with a line for each cabled port."""

import re

from closeknit.adapters.core.source import Text
from closeknit.adapters.fabric.subnet import CUT_OFF, Subnet
from closeknit.models.errors import quoted

_NODE = r'"([SHR])-([0-9a-fA-F]{1,16})"'
_RECORD = re.compile(rf'(?:Switch|Ca|Hca|Rt)\s+\d+\s+{_NODE}(?:\s*#\s*"(.*)")?')
_PORT = re.compile(rf'\[(\d{{1,4}})\][^"]*{_NODE}\s*\[(\d{{1,4}})\][^"]*(?:"(.*)"[^"]*)?')
_SIGN = re.compile(
    rf"^[^\S\n]*(?:Switch|Ca|Hca)[^\S\n]+\d+[^\S\n]+{_NODE}|^# Topology file: gen", re.MULTILINE
)
_PREAMBLE = ("vendid", "devid", "sysimgguid", "switchguid", "caguid", "rtguid")

_Node = tuple[str, int]
"""Its kind (`S` for a switch, `H` for an adapter, `R` for a router) and its GUID."""


def recognises(text: Text) -> bool:
    return _SIGN.search(text.content) is not None


def add(text: Text, subnet: Subnet) -> None:
    """Other lines, such as the errors that the tool prints as it goes, are passed over."""
    described: dict[_Node, str] = {}
    ports: dict[tuple[_Node, int], tuple[_Node, int, str, int]] = {}
    node = last = None
    lines = [line.strip() for line in text.content.rstrip().split("\n")]
    for number, line in enumerate(lines, 1):
        if port := _PORT.fullmatch(line):
            if node:
                ports[node, int(port[1])] = (port[2], int(port[3], 16)), int(port[4]), port[5] or "", number
        elif record := _RECORD.match(line):
            node = last = record[1], int(record[2], 16)
            described[node] = record[3] or ""
        elif line.startswith(_PREAMBLE):
            node = None
        elif re.match(r"\[\d+(?:\]|$)|(?:Switch|Ca)\s+\d", line):
            raise text.at(number).error(f"{quoted(line)} is not a whole line. {CUT_OFF}")
    end = text.at(len(lines))
    if node is None:
        raise end.error(f"ends before a record. {CUT_OFF}")

    has_adapters = any(kind == "H" for kind, _ in described)
    for (own, own_port), (peer, peer_port, description, number) in ports.items():
        if peer not in described and (peer[0] == "S" or has_adapters):
            cause = f"{quoted(description or f'{peer[1]:x}')} has no record of its own. {CUT_OFF}"
            raise text.at(number).error(cause)
        if peer == last and (peer, peer_port) not in ports:
            raise end.error(f"the last record lacks the port that line {number} is cabled to. {CUT_OFF}")
        if own[0] == peer[0] == "S":
            subnet.cable((own[1], own_port), (peer[1], peer_port))
        elif (own[0], peer[0]) == ("S", "H"):
            subnet.adapters[own[1], own_port] = described.get(peer) or description
        elif (own[0], peer[0]) == ("H", "S"):
            subnet.adapters[peer[1], peer_port] = described[own]
    subnet.switches |= {guid: description for (kind, guid), description in described.items() if kind == "S"}
    if ports and not has_adapters:
        end.warn(f"has records of switches only, so it may lack the last hosts. {CUT_OFF}")
