"""The switches that share hosts, one for each rail, are one leaf."""

from collections import Counter
from collections.abc import Collection

import networkx as nx

from closeknit.adapters.fabric.names import joint_name
from closeknit.adapters.fabric.wiring import Wiring

Switches = tuple[str, ...]


def leaves_of(wiring: Wiring, nodes: Collection[str]) -> dict[str, str]:
    """The leaf of each switch that holds an adapter. `nodes` are the hosts that are known to take pods."""
    groups = _SwitchSets(wiring.edge)
    cablings = Counter(wiring.hosts[host] for host in nodes or wiring.hosts)
    # Hosts that each lack other cables may be too few one by one, and enough together.
    strays: Counter[Switches] = Counter()
    left = groups.join_all(cablings)
    for switches, count in left.items():
        strays[groups.met_by(switches)] += count
    groups.join_all(strays)
    for switches in dict.fromkeys(wiring.hosts.values()):
        if switches in left or switches not in cablings:
            groups.join(switches, 0)  # a storage server on two racks does not make them one
    leaf_of: dict[str, str] = {}
    for group in groups.sets.to_sets():
        leaf_of |= dict.fromkeys(group, joint_name(sorted(group)))
    return leaf_of


def home_of(switches: Switches, leaf_of: dict[str, str]) -> str:
    leaves = [leaf_of[switch] for switch in switches]
    return leaves[0] if len(set(leaves)) == 1 else Counter(leaves).most_common(1)[0][0]


class _SwitchSets:
    def __init__(self, switches: Collection[str]) -> None:
        self.sets: nx.utils.UnionFind[str] = nx.utils.UnionFind(switches)
        self._hosts: dict[str, int] = {}

    def met_by(self, switches: Switches) -> Switches:
        """One switch of each of their groups that has hosts."""
        return tuple(sorted({self.sets[switch] for switch in switches} & self._hosts.keys()))

    def join(self, switches: Switches, hosts: int) -> bool:
        """Unless these hosts are few beside two of the groups, as those with a stray cable are."""
        met = self.met_by(switches)
        if sum(self._hosts[group] > 2 * hosts for group in met) > 1:
            return False
        self.sets.union(*switches)
        if hosts := hosts + sum(map(self._hosts.pop, met)):
            self._hosts[self.sets[switches[0]]] = hosts
        return True

    def join_all(self, cablings: Counter[Switches]) -> dict[Switches, int]:
        """The commonest first. Gives those that were not joined."""
        order = sorted(cablings, key=lambda switches: (-cablings[switches], -len(switches), switches))
        return {one: cablings[one] for one in order if not self.join(one, cablings[one])}
