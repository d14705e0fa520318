"""Ask the fabric itself, through `ibnetdiscover`."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from closeknit.adapters.core import files, syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import SourceLocation, Text
from closeknit.adapters.fabric import ibnetdiscover
from closeknit.adapters.fabric.reduction import reduce
from closeknit.adapters.fabric.stored import Latencies
from closeknit.adapters.fabric.subnet import Subnet, wiring_of
from closeknit.adapters.fabric.wiring import Wiring
from closeknit.models import NODE, InputError
from closeknit.models.errors import quoted

PROGRAM = "ibnetdiscover"
NOMINAL_HOP = 200e-9
"""Seconds. Only the proportions of latencies count, and this one favours no level."""

_IBSTAT_ADAPTER = re.compile(r"^CA '([^']+)'.*\n((?:[ \t].*\n?)*)", re.MULTILINE)
_IBSTAT_PORT = re.compile(r"^\s+Port (\d+):$", re.MULTILINE)
_PORT_GUID = re.compile(r"\]\(([0-9a-fA-F]{1,16})\)")
_ADAPTER = re.compile(r"(\w[\w.-]*)(?::([0-9]{1,3}))?")


def survey(adapters: Sequence[str], seconds: float) -> Wiring:
    """The subnets of these adapters, such as `mlx5_0` or `mlx5_0:1`. With none, the node's only subnet."""
    subnet = Subnet() if adapters else _only_subnet(seconds)
    for flags in [_flags(adapter) for adapter in adapters]:
        ibnetdiscover.add(_output(PROGRAM, flags, seconds), subnet)
    return wiring_of(subnet, SourceLocation(PROGRAM))


def _only_subnet(seconds: float) -> Subnet:
    """Nothing tells a storage fabric from that of the GPUs, so with several the operator has to choose."""
    ports: dict[str, int] = {}
    with suppress(InputError):  # then ibnetdiscover says what is wrong
        ports = dict(_active_ports(_output("ibstat", [], seconds).content))

    def reached(flags: list[str]) -> tuple[Subnet, list[str]]:
        subnet, text = Subnet(), _output(PROGRAM, flags, seconds)
        ibnetdiscover.add(text, subnet)
        guids = {int(guid, 16) for guid in _PORT_GUID.findall(text.content)}
        return subnet, [port for port, guid in ports.items() if guid in guids]

    first, own = reached([])
    groups, switches = [own], set(first.switches)
    for port in ports:
        if not any(port in group for group in groups):
            with suppress(InputError):  # a virtual function cannot discover
                other, own = reached(_flags(port))
                if other.switches and switches.isdisjoint(other.switches):
                    groups.append(own or [port])
                    switches.update(other.switches)
    if len(groups) > 1:
        listed = "; ".join(", ".join(group) or "the first port" for group in groups)
        raise SourceLocation(PROGRAM).error(
            f"this node is on {len(groups)} subnets ({listed}). Name one port of each that the GPUs use,"
            " with --adapter or the chart's discovery.adapters."
        )
    return first


def _active_ports(listing: str) -> Iterator[tuple[str, int]]:
    """From `ibstat`: each one's name, such as `mlx5_0:1`, and its GUID."""
    for adapter, block in _IBSTAT_ADAPTER.findall(listing):
        _, *ports = _IBSTAT_PORT.split(block)
        for number, lines in zip(ports[::2], ports[1::2], strict=True):
            guid = re.search(r"Port GUID: (0x[0-9a-fA-F]+)", lines)
            if guid and "State: Active" in lines and "Link layer: Ethernet" not in lines:
                yield f"{adapter}:{number}", int(guid[1], 16)


def read_latencies(file: str) -> dict[str, float]:
    return syntax.documents(decode(*files.load(file)))[0].parse(Latencies).latencies


def with_latencies(wiring: Wiring, stated: Mapping[str, float]) -> tuple[Wiring, list[str]]:
    """Also gives the levels whose latency is an estimate. Each counts as the fastest that is stated."""
    tree = reduce(replace(wiring, latencies=dict(stated)))
    for warning in tree.warnings:
        SourceLocation(PROGRAM).warn(warning)
    levels = (NODE, *reversed(tree.levels))
    guess = min((stated[level] for level in levels if level in stated), default=NOMINAL_HOP)
    latencies = {level: stated.get(level, guess) for level in levels}
    return replace(wiring, latencies=latencies), [level for level in levels if level not in stated]


def _flags(adapter: str) -> list[str]:
    if not (match := _ADAPTER.fullmatch(adapter)):
        raise InputError(f"{quoted(adapter)} is not an adapter, such as mlx5_0 or mlx5_0:1", ("--adapter",))
    return ["-C", match[1], *(["-P", match[2]] if match[2] else [])]


def _output(program: str, flags: list[str], seconds: float) -> Text:
    spot = SourceLocation(" ".join([program, *flags]))
    path = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if path is None:
        raise spot.error("is not installed. It comes with infiniband-diags.")
    try:
        done = subprocess.run([path, *flags], stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise spot.error(f"did not finish in {seconds:g} s") from None
    except OSError as error:
        raise spot.error(f"cannot be run: {error.strerror}") from None
    complaints = [line.strip() for line in done.stderr.decode(errors="replace").splitlines() if line.strip()]
    if done.returncode:
        said = "; ".join(complaints[-3:])[:500] or "it gave no reason"
        raise spot.error(f"failed with status {done.returncode}: {said}")
    if complaints:
        spot.warn(f"wrote {len(complaints):,} lines of complaints. The last: {complaints[-1][:300]}")
    # A description is whatever bytes its owner set, and must not pass for a line's end or a binary file.
    content = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", done.stdout.decode(errors="replace"))
    return decode(spot.file, content.encode())
