"""Networks to test with, as lists of cables: (a host's adapter or a switch, a switch)."""

from collections import defaultdict


def is_adapter(name):
    return " " in name


def rail_optimised(racks, hosts, rails, spines):
    """Each rack has a leaf switch for every rail, and every leaf is cabled to every spine."""
    cables = []
    for rack in range(racks):
        for rail in range(rails):
            leaf = f"rack{rack + 1}-rail{rail}"
            cables += [(f"gpu{rack * hosts + n + 1:02} mlx5_{rail}", leaf) for n in range(hosts)]
            cables += [(leaf, f"spine{spine + 1}") for spine in range(spines)]
    return cables


def for_ibsim(cables):
    """The simulator's own format. The tools run on the first adapter."""
    ports = defaultdict(list)
    for one, other in cables:
        here, there = len(ports[one]) + 1, len(ports[other]) + 1
        ports[one].append(f'[{here}]\t"{other}"[{there}]\n')
        ports[other].append(f'[{there}]\t"{one}"[{here}]\n')
    return "\n".join(
        (f'Hca\t1 "{name}"\n' if is_adapter(name) else f'Switch\t{len(lines) + 1} "{name}"\n')
        + "".join(lines)
        for name, lines in ports.items()
    )


def domains(round, level):
    """The nodes of each domain, whatever its name."""
    depth = round.levels.index(level) + 1
    found = defaultdict(list)
    for node in round.nodes:
        found[tuple(node.topology.get(at, node.name) for at in round.levels[:depth])].append(node.name)
    return sorted(map(sorted, found.values()))
