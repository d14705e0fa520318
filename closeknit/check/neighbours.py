"""Whose pods lie in which domain after a plan. Nothing is worked out until a rule asks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from closeknit.models import NODE, Affinity, Pod, Role
from closeknit.models.gang import Selector, matches
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.pods import GangPods
from closeknit.state.standing import Standing


class Neighbours:
    def __init__(
        self, standing: Standing, stopped: Mapping[str, Sequence[Pod]], placed: Mapping[str, GangPods]
    ) -> None:
        self._standing, self._cluster = standing, standing.cluster
        self._stopped, self._placed = stopped, placed
        self._found: dict[object, dict[int, Counter[str]]] = {}
        self.known: dict[object, Any] = {}
        """What the rules have worked out from it, since many gangs state the same."""

    def kept(self, gang: str) -> Sequence[Pod]:
        """Its held pods that stay in place."""
        held = self._standing.gangs[gang].held
        if gang not in self._stopped:
            return held
        stopped = set(map(id, self._stopped[gang]))
        return [pod for pod in held if id(pod) not in stopped]

    def selected(self, selector: Selector) -> Iterator[tuple[str, Role, Site]]:
        """The gang, role and node of each pod that matches."""
        for name in self._standing.matching(selector):
            gang = self._standing.known[name]
            roles = {role.name: role for role in gang.roles if matches(selector, gang.labels_of(role))}
            yield from ((name, roles[role], site) for role, site in self._sites(name) if role in roles)

    def counts(self, rule: Affinity, site: Site) -> bool:
        """Whether the rule heeds the pods on this node."""
        return not rule.ignore_missing_level or rule.level == NODE or rule.level in site.node.topology

    def matching(self, rule: Affinity) -> dict[int, Counter[str]]:
        """The pods of each gang that a rule selects, in each domain that has any."""
        selector = rule.selector or {}
        key = frozenset(selector.items()), rule.level, rule.ignore_missing_level
        if key not in self._found:
            depth = self._cluster.depth[rule.level]
            domains: dict[int, Counter[str]] = defaultdict(Counter)
            for gang, _, site in self.selected(selector):
                if self.counts(rule, site):
                    domains[site.places[depth]][gang] += 1
            self._found[key] = dict(domains)
        return self._found[key]

    def others(self, gang: str, rule: Affinity, domain: int) -> dict[str, int]:
        """The same in one domain, without one gang."""
        return {name: pods for name, pods in self.matching(rule).get(domain, {}).items() if name != gang}

    def _sites(self, gang: str) -> list[tuple[str, Site]]:
        if gang in self._placed:
            roles = self._placed[gang].roles
            return [(pod.role, site) for placed in roles for pod, site in placed.pods.values()]
        return [(pod.role, self._cluster.sites[pod.node]) for pod in self.kept(gang)]
