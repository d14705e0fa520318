"""`nvidia-smi topo -m`: how the GPUs and NICs of one machine are linked.

- `NV#` between all GPUs of a group is one `nvlink` island. Between only some, as in a DGX-1, it gives
  `nvlinkPeers`.
- The count in `NV18` is not used. A round's machine can state `nvlinkBandwidth`.
- `PIX` and `PXB` put GPUs and NICs under one `pcie` switch.
- NUMA Affinity, or else CPU Affinity, gives `numa`. A NIC has that of its nearest GPU.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, takewhile

from closeknit.adapters.core.source import Decoded, Part, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.fabric import names
from closeknit.models import Machine
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_DEVICES_PER_NODE

_HEADER = re.compile(r"^[^\S\n]*(?:\[4m)?GPU0[^\S\n]+(?:GPU1|CPU\sAffinity|NIC0|mlx\w+)\b.*", re.MULTILINE)
_COLUMN = re.compile(r"CPU\s+Affinity|NUMA\s+Affinity|GPU\s+NUMA\s+ID|\S+")
_CELL = re.compile(r"X|NV\d+|PIX|PXB|PHB|NODE|SYS|SOC|C2C")
_NIC = re.compile(r"^[^\S\n]*(NIC\d+):[^\S\n]*(\S+)", re.MULTILINE)
_SELECTOR = re.compile(r"^[^\S\n]*#[^\S\n]*nodeSelector:(.*)", re.MULTILINE | re.IGNORECASE)
_NEAREST_FIRST = ("PIX", "PXB", "PHB", "NODE")


@dataclass(frozen=True, kw_only=True)
class MachinePart(Part):
    name: str
    """Its file's, without the extension."""
    machine: Machine
    selector: dict[str, str]
    """The labels of the nodes that it describes, if the file says."""


@dataclass(frozen=True)
class Matrix:
    links: dict[str, dict[str, str]]
    """By row and column, such as `NV18` or `PIX`."""
    facts: dict[str, dict[str, str]]
    """For each GPU, the columns after the devices."""
    nics: dict[str, str]
    """Each NIC's device name."""


def recognises(text: Text) -> bool:
    return not looks_structured(text) and _HEADER.search(text.content) is not None


def read(texts: list[Text]) -> list[Part]:
    parts: dict[str, Part] = {}
    for text in texts:
        name = names.plain(names.of_file(text.file)) or "machine"
        if name in parts:
            raise text.at().error(
                f"there is already a machine {quoted(name)}. Rename one of the files.", "duplicate"
            )
        parts[name] = part_of(text, name)
    return list(parts.values())


def part_of(text: Text, name: str) -> MachinePart:
    whole = Decoded(_machine(matrix_of(text)), lambda place: text.at())
    selector = {}
    for line in _SELECTOR.finditer(text.content):
        for key, equals, value in (term.partition("=") for term in line[1].split(",")):
            if not equals or not key.strip():
                cause = "write the labels as key=value, with commas between them"
                raise text.location(line.start()).error(cause)
            selector[key.strip()] = value.strip()
    return MachinePart({}, whole.locate, name=name, machine=whole.parse(Machine), selector=selector)


def matrix_of(text: Text) -> Matrix:
    """Cells are told apart by their order, since pasting turns the tabs into any number of spaces."""
    header, *others = _HEADER.finditer(text.content)
    if others:
        raise text.location(others[0].start()).error("a second matrix begins here. Give each machine a file.")
    columns = [" ".join(name.split()) for name in _COLUMN.findall(re.sub(r"\[\d?m", "", header[0]))]
    devices = list(takewhile(lambda name: " " not in name, columns))
    top = text.location(header.start())
    if len(devices) > MAX_DEVICES_PER_NODE:
        raise top.error(f"has more than the limit of {MAX_DEVICES_PER_NODE:,} devices", "pastLimit")
    links, facts = {}, {}
    for number, line in enumerate(text.content[header.end() :].split("\n"), top.line or 1):
        row, *cells = line.split() or [""]
        if row not in devices:
            continue
        location, is_gpu = text.at(number), row.startswith("GPU")
        count = len(list(takewhile(_CELL.fullmatch, cells)))
        if count != len(devices):
            cause = f"{row} has {count} links for {len(devices)} devices. Is it cut off or wrapped?"
            raise location.error(cause)
        links[row] = dict(zip(devices, cells, strict=False))
        for other in (other for other in links if links[other][row] != links[row][other]):
            cause = f"{row} to {other} is {links[row][other]}, but the way back is {links[other][row]}"
            raise location.error(cause)
        if is_gpu:
            after = columns[count:]
            if len(cells) - count < len(after):  # without CPUs of its own, a GPU has empty cells
                after = after[-1:] if after[-1] == "GPU NUMA ID" and len(cells) == count + 1 else after
            facts[row] = dict(zip(after, cells[count:], strict=False))
    for missing in (device for device in devices if device not in links):
        raise top.error(f"there is no row for {missing}. Is the file cut off?")
    legend = dict(_NIC.findall(text.content))
    return Matrix(links, facts, {nic: legend.get(nic, nic) for nic in devices if nic not in facts})


def _machine(matrix: Matrix) -> dict[str, object]:
    links = matrix.links
    named = {gpu: f"gpu-{gpu.removeprefix('GPU')}" for gpu in matrix.facts} | matrix.nics
    fields: dict[str, dict[str, object]] = {device: {"name": name} for device, name in named.items()}
    numa = _numa(matrix.facts)
    for nic in matrix.nics:
        near = [gpu for link in _NEAREST_FIRST for gpu in matrix.facts if links[nic][gpu] == link]
        numa[nic] = numa[near[0]] if near else None
    for device, node in numa.items():
        fields[device]["numa"] = node
    for number, group in enumerate(_groups(links, lambda link: link in ("PIX", "PXB"))):
        for device in group:
            fields[device]["pcie"] = f"switch-{number}"
    for number, island in enumerate(_groups(links, lambda link: link.startswith("NV"))):
        is_clique = all(links[one][other].startswith("NV") for one, other in combinations(island, 2))
        for gpu in island:
            peers = [named[other] for other in island if links[gpu][other].startswith("NV")]
            fields[gpu] |= {"nvlink": number} if is_clique else {"nvlinkPeers": peers}
    return {"gpus": [fields[gpu] for gpu in matrix.facts], "nics": [fields[nic] for nic in matrix.nics]}


def _numa(facts: dict[str, dict[str, str]]) -> dict[str, str | None]:
    """As printed. Where that is missing, GPUs with the same CPUs share a NUMA node."""
    for column in ("NUMA Affinity", "CPU Affinity"):
        stated = {gpu: own.get(column, "N/A") for gpu, own in facts.items()}
        if known := [value for value in dict.fromkeys(stated.values()) if value != "N/A"]:
            name = {value: value if column == "NUMA Affinity" else str(n) for n, value in enumerate(known)}
            return {gpu: name.get(value) for gpu, value in stated.items()}
    return dict.fromkeys(facts)


def _groups(links: dict[str, dict[str, str]], joins: Callable[[str], bool]) -> list[list[str]]:
    """The devices that such links connect, in the order of the rows."""
    import networkx as nx  # slow to import

    graph: nx.Graph[str] = nx.Graph()
    graph.add_edges_from((one, other) for one, row in links.items() for other in row if joins(row[other]))
    return [[device for device in links if device in group] for group in nx.connected_components(graph)]
