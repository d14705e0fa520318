"""Time the reading of a rail-optimised fabric, as `ibnetdiscover` prints it.

python -m benchmarks.fabrics
"""

import time
from collections import defaultdict

from closeknit.adapters.read import round_from

RAILS, HOSTS, RACKS, SPINES, UPLINKS = 8, 32, 8, 8, 32


def dump(pods: int) -> bytes:
    """Each pod has 2,048 GPUs, and each of its rails has spines of its own."""
    cables = []
    for pod in range(pods):
        for rail in range(RAILS):
            spines = [f"p{pod}-rail{rail}-spine{n}" for n in range(SPINES)]
            cables += [(spine, f"core{n}-{m}") for n, spine in enumerate(spines) for m in range(UPLINKS)]
            for rack in range(RACKS):
                leaf = f"p{pod}-r{rack}-rail{rail}"
                cables += [(leaf, spine) for spine in spines]
                cables += [(f"p{pod}-r{rack}-n{n} mlx5_{rail}", leaf) for n in range(HOSTS)]
    ports: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for one, other in cables:
        ports[one].append((other, len(ports[other]) + 1))
        ports[other].append((one, len(ports[one])))
    ids = {name: f"{'H' if ' ' in name else 'S'}-{number:016x}" for number, name in enumerate(ports)}
    lines = []
    for name, peers in ports.items():
        lines += [
            "",
            "vendid=0x2c9",
            f'{"Ca" if " " in name else "Switch"}\t{len(peers)} "{ids[name]}"\t# "{name}"',
        ]
        lines += [
            f'[{n}]\t"{ids[peer]}"[{port}]\t# "{peer}" lid 1 4xNDR' for n, (peer, port) in enumerate(peers, 1)
        ]
    return "\n".join(lines).encode()


def main() -> None:
    round_from([("warm-up", dump(1))])
    print("| GPUs | file | domains | CPU time |\n|---|---|---|---|")
    for pods in (5, 49):
        text, began = dump(pods), time.process_time()
        round = round_from([("fabric", text)])
        took = time.process_time() - began
        domains = ", ".join(f"{len({node.topology[at] for node in round.nodes})} {at}" for at in round.levels)
        print(f"| {len(round.nodes) * RAILS:,} | {len(text) / 1e6:.0f} MB | {domains} | {took:.1f} s |")


if __name__ == "__main__":
    main()
