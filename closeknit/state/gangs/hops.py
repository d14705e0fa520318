"""The links that a ring over a gang's pods crosses.

**Hops** are 2 × Σ over levels, node included, of (domains used − 1), over a gang's GPU pods, or all its pods
if no role has GPUs. That is the number of links that a ring crosses once ranks are laid out domain by
domain, as the solver lays them out. **Excess hops** are those above 2 × Σ (⌈the GPUs of those pods ÷ the
GPUs of the level's largest domain⌉ − 1), and never below 0 at a level. `imbalance` counts the same pods.
"""

from collections.abc import Sequence

from closeknit.state.cluster.least_excess import fewest_domains
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.pods import GangPods, RolePods


def ring(pods: GangPods) -> list[RolePods]:
    """The roles with GPUs, or all if none has any."""
    return [placed for placed in pods.roles if placed.role.gpus] or pods.roles


def hops(cluster: Cluster, pods: GangPods) -> tuple[int, Sequence[int]]:
    """Its hops in all, and its excess hops at each level. The second is empty if it has no hops."""
    if len(pods.sites) < 2:
        return 0, ()
    return ring_hops(cluster, [site.domains for placed in ring(pods) for site in placed.sites], pods.gpus)


def ring_hops(cluster: Cluster, paths: Sequence[tuple[int, ...]], gpus: int) -> tuple[int, Sequence[int]]:
    """The same of the nodes in these domains, for so many thousandths of GPUs."""
    if not paths:
        return 0, ()
    used = [len(set(domains)) for domains in zip(*paths, strict=True)]
    fewest = fewest_domains(cluster, gpus)
    excess = [2 * (count - least) if count > least else 0 for count, least in zip(used, fewest, strict=True)]
    return 2 * (sum(used) - len(used)), excess


def slowed_by(shares: Sequence[float], excess: Sequence[int]) -> float:
    """The share by which these excess hops lengthen a run. `shares` is `Round.slowdown_of`."""
    return sum(share for share, more in zip(shares, excess, strict=False) if more)
