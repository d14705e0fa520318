"""Turn the rules between a gang and the others into watches."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from closeknit.models import NODE, Affinity, Gang, Spread
from closeknit.solver.cpsat.constraints.between_pods import MOST_PODS
from closeknit.solver.indexing.census import Census, Stated, stated
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.indexing.constraints import Constraints
from closeknit.solver.indexing.kinds import Kinds
from closeknit.solver.rules import spread
from closeknit.solver.shapes import Watch
from closeknit.solver.tree import Flags


class Watching:
    def __init__(self, cluster: Cluster, census: Census, kinds: Kinds) -> None:
        self._cluster, self._census, self._kinds = cluster, census, kinds

    def watches(self, gang: Gang, found: Constraints) -> Iterator[Watch]:
        census = self._census
        guards = [census.repelling(gang, role) for role in gang.roles]
        for guard in sorted(set().union(*guards)):
            parts = found.parts_of([number for number, own in enumerate(guards) if guard in own])
            yield replace(self._watch(census.rule_of(guard), parts), tally=guard, by_pod=False)
        for rule in stated(gang):
            roles = found.roles(rule.entry.roles)
            watch, selected = self._watch(rule, found.parts_of(roles)), gang.matching(rule.selector)
            matching = [number for number in roles if gang.roles[number].name in selected]
            if isinstance(rule.entry, Spread):
                yield self._spread(gang, roles, rule.entry, watch)
            elif rule.has_followers:
                parts = found.parts_of(matching)
                if parts:
                    yield replace(watch, parts=parts, matches=True, followers=census.followers(rule))
                if watch.parts - parts:
                    yield replace(watch, parts=watch.parts - parts)
            else:
                yield replace(watch, matches=bool(matching))

    def _watch(self, rule: Stated, parts: frozenset[int]) -> Watch:
        entry, depth = rule.entry, self._cluster.tree.depth(rule.entry.level)
        watch = Watch(rule.sort, rule.name, parts, self._census.matching(rule), depth, entry.required)
        if not isinstance(entry, Affinity):
            return watch
        domains = None
        if entry.ignore_missing_level and (level := entry.level) != NODE:
            nodes = self._cluster.where(
                ("has level", level), lambda node: level in node.topology, lambda node: level in node.topology
            )
            domains = self._domains_of(nodes, depth)
        return replace(watch, weight=entry.weight, by_pod=entry.by_pod, domains=domains)

    def _spread(self, gang: Gang, roles: list[int], entry: Spread, watch: Watch) -> Watch:
        nodes = spread.among(self._cluster, entry.nodes) if entry.nodes else None
        usable = [self._kinds.nodes(gang.roles[number])[0] for number in roles] if nodes is None else [nodes]
        domains = self._domains_of(np.logical_or.reduce(usable), watch.depth)
        enough = domains.sum() >= entry.min_domains
        return replace(
            watch, skew=min(entry.max_skew, MOST_PODS), domains=domains if enough else None, nodes=nodes
        )

    def _domains_of(self, nodes: Flags, depth: int) -> Flags:
        return self._cluster.tree.total(nodes.astype(np.int64), depth) > 0
