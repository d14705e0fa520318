"""Whose pods lie in which domain after a plan. Nothing is worked out until a rule asks."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from closeknit.check.cluster import Cluster, Site
from closeknit.check.pods import GangPods
from closeknit.check.standing import Standing
from closeknit.models import Pod
from closeknit.models.gang import Selector


class Neighbours:
    def __init__(
        self,
        cluster: Cluster,
        standing: Standing,
        stopped: Mapping[str, Sequence[Pod]],
        placed: Mapping[str, GangPods],
    ) -> None:
        self._cluster, self._standing, self._stopped, self._placed = cluster, standing, stopped, placed
        self._found: dict[object, dict[int, Counter[str]]] = {}

    def kept(self, gang: str) -> Sequence[Pod]:
        """Its held pods that stay in place."""
        held = self._standing.gangs[gang].held
        if gang not in self._stopped:
            return held
        stopped = set(map(id, self._stopped[gang]))
        return [pod for pod in held if id(pod) not in stopped]

    def matching(self, selector: Selector, level: str, spread: bool = False) -> dict[int, Counter[str]]:
        """The pods of each matching gang, in each domain that has any. A spread may count only some roles."""
        key = frozenset(selector.items()), level, spread
        if key not in self._found:
            depth = self._cluster.depth[level]
            domains: dict[int, Counter[str]] = defaultdict(Counter)
            for gang in self._standing.matching(selector):
                for role, site in self._sites(gang):
                    if not spread or self._standing.known[gang].is_spread(role, selector):
                        domains[site.places[depth]][gang] += 1
            self._found[key] = dict(domains)
        return self._found[key]

    def other(self, gang: str, selector: Selector, level: str, domain: int) -> str | None:
        """Another gang that matches, and has a pod in this domain."""
        return next((name for name in self.matching(selector, level).get(domain, ()) if name != gang), None)

    def _sites(self, gang: str) -> list[tuple[str, Site]]:
        if gang in self._placed:
            return [
                (pod.role, site) for placed in self._placed[gang].roles for pod, site in placed.pods.values()
            ]
        return [(pod.role, self._cluster.sites[pod.node]) for pod in self.kept(gang)]
