"""Where nothing describes the network, neighbouring IP addresses count as close."""

from collections.abc import Iterable
from ipaddress import ip_address
from itertools import pairwise

from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.nodes.network import Columns

LEVELS = ("ip-subnet", "ip-16", "ip-4")
"""A /24, and in it up to 16 and up to 4 nodes whose addresses follow one another."""


def columns_of(hosts: Iterable[Host]) -> Columns:
    """Only the levels that tell some nodes apart, and keep some together."""
    known = sorted((int(ip_address(host.ip)), host.name, host.ip) for host in hosts if host.ip)
    steps = sorted(after[0] - before[0] for before, after in pairwise(known))
    widest_step = 2 * max(1, steps[(len(steps) - 1) // 2]) if steps else 0
    columns: Columns = {level: {} for level in LEVELS}
    firsts, last, run = ["", "", ""], -(2**9), 0
    for number, name, address in known:
        new_subnet = number >> 8 != last >> 8
        run = 0 if new_subnet or number - last > widest_step else run + 1
        for depth, begins in enumerate((new_subnet, run % 16 == 0, run % 4 == 0)):
            firsts[depth] = address if begins else firsts[depth]
            columns[LEVELS[depth]][name] = firsts[depth]
        last = number
    counts = [1, *(len(set(column.values())) for column in columns.values())]
    useful = zip(LEVELS, pairwise(counts), strict=True)
    return {level: columns[level] for level, (above, own) in useful if above < own < len(known)}
