"""`ibnetdiscover -p`: a line for each port, so that each cable is listed from both ends."""

import re

from closeknit.adapters.core.source import Text
from closeknit.adapters.fabric.subnet import CUT_OFF, Subnet
from closeknit.models.errors import quoted

_END = r"(SW|CA|RT)[^\S\n]+\d+[^\S\n]+(\d{1,4})[^\S\n]+0x([0-9a-fA-F]{16})"
_SIGN = re.compile(rf"^[^\S\n]*{_END}", re.MULTILINE)
_CABLED = re.compile(rf"{_END}\s[^-']*-\s+{_END}\s+\(\s*'(.*)'\s*\)")
_IDLE = re.compile(rf"{_END}\s[^(']*'(.*)'")
_BEGUN = re.compile(r"(?:SW|CA|RT)(?:\s+\d|$)")
_BETWEEN = re.compile(r"'\s+-\s+'")


def recognises(text: Text) -> bool:
    return _SIGN.search(text.content) is not None


def add(text: Text, subnet: Subnet) -> None:
    listed: set[tuple[int, int]] = set()
    peers: dict[tuple[int, int], tuple[str, str, int]] = {}
    kinds = set()
    for number, line in enumerate(map(str.strip, text.content.split("\n")), 1):
        if (cabled := _CABLED.fullmatch(line)) and len(both := _BETWEEN.split(cabled[7], 1)) == 2:
            own, peer = (int(cabled[3], 16), int(cabled[2])), (int(cabled[6], 16), int(cabled[5]))
            listed.add(own)
            kinds.add(cabled[1])
            peers[peer] = cabled[4], both[1], number
            if cabled[1] == "SW":
                subnet.switches[own[0]] = both[0]
                if cabled[4] == "SW":
                    subnet.cable(own, peer)
                elif cabled[4] == "CA":
                    subnet.adapters[own] = both[1]
        elif _BEGUN.match(line) and not _IDLE.fullmatch(line):
            raise text.at(number).error(f"{quoted(line)} is not a whole line. {CUT_OFF}")
    for peer, (kind, description, number) in peers.items():
        # The lines of the switches alone, as `grep ^SW` leaves them, say everything.
        if peer not in listed and (kind == "SW" or kind in kinds):
            cause = f"port {peer[1]} of {quoted(description)} has no line of its own. {CUT_OFF}"
            raise text.at(number).error(cause)
