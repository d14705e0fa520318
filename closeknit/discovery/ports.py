"""This node's InfiniBand ports, as `ibstat` lists them."""

import re
from collections.abc import Iterator

_ADAPTER = re.compile(r"^CA '([^']+)'.*\n((?:[ \t].*\n?)*)", re.MULTILINE)
_PORT = re.compile(r"^\s+Port (\d+):$", re.MULTILINE)


def active_ports(listing: str) -> Iterator[tuple[str, int]]:
    """Each one's name, such as `mlx5_0:1`, and its GUID."""
    for adapter, block in _ADAPTER.findall(listing):
        _, *ports = _PORT.split(block)
        for number, lines in zip(ports[::2], ports[1::2], strict=True):
            guid = re.search(r"Port GUID: (0x[0-9a-fA-F]+)", lines)
            if guid and "State: Active" in lines and "Link layer: Ethernet" not in lines:
                yield f"{adapter}:{number}", int(guid[1], 16)
