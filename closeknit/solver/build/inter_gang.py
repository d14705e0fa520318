"""Turn the rules between a gang and the others into constraints on tallies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from closeknit.models import NODE, Affinity, Gang, Role, Spread
from closeknit.numerics.arrays import Flags
from closeknit.solver.build.census import PodCensus, StatedRule, stated
from closeknit.solver.build.constraints import GangConstraints
from closeknit.solver.build.pod_types import PodTypes
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.specs import InterGangConstraint
from closeknit.solver.rules import spread
from closeknit.solver.rules.affinity import MOST_PODS


class InterGangRules:
    def __init__(self, cluster: ClusterData, census: PodCensus, pod_types: PodTypes) -> None:
        self._cluster, self._census, self._pod_types = cluster, census, pod_types

    def inter_gang(self, gang: Gang, found: GangConstraints) -> Iterator[InterGangConstraint]:
        census = self._census
        guards = [census.repelling(gang, role) for role in gang.roles]
        for guard in sorted(set().union(*guards)):
            pod_sets = found.pod_sets_of([number for number, own in enumerate(guards) if guard in own])
            yield replace(self._constraint(census.guards[guard], pod_sets), tally=guard, by_pod=False)
        for rule in stated(gang):
            roles = found.roles(rule.entry.roles)
            constraint = self._constraint(rule, found.pod_sets_of(roles))
            selected = gang.matching(rule.selector)
            matching = [number for number in roles if gang.roles[number].name in selected]
            if isinstance(rule.entry, Spread):
                yield self._spread([gang.roles[number] for number in roles], rule.entry, constraint)
            elif rule.has_followers:
                if pod_sets := found.pod_sets_of(matching):
                    followers = census.followers(rule)
                    yield replace(constraint, pod_sets=pod_sets, matches=True, followers=followers)
                if constraint.pod_sets - pod_sets:
                    yield replace(constraint, pod_sets=constraint.pod_sets - pod_sets)
            else:
                yield replace(constraint, matches=bool(matching))

    def _constraint(self, rule: StatedRule, pod_sets: frozenset[int]) -> InterGangConstraint:
        entry, depth = rule.entry, self._cluster.tree.depth(rule.entry.level)
        tally = self._census.matching(rule)
        constraint = InterGangConstraint(rule.kind, rule.name, pod_sets, tally, depth, entry.required)
        if not isinstance(entry, Affinity):
            return constraint
        domains = None
        if entry.ignore_missing_level and (level := entry.level) != NODE:
            having = self._cluster.where(("has level", level), lambda node: level in node.topology, bool)
            domains = self._domains_of(having, depth)
        return replace(constraint, weight=entry.weight, by_pod=entry.by_pod, domains=domains)

    def _spread(self, roles: list[Role], entry: Spread, base: InterGangConstraint) -> InterGangConstraint:
        nodes = spread.among(self._cluster, entry.nodes) if entry.nodes else None
        usable = [self._pod_types.nodes(role)[0] for role in roles] if nodes is None else [nodes]
        domains = self._domains_of(np.logical_or.reduce(usable), base.depth)
        compared = domains if domains.sum() >= entry.min_domains else None
        return replace(base, skew=min(entry.max_skew, MOST_PODS), domains=compared, nodes=nodes)

    def _domains_of(self, nodes: Flags, depth: int) -> Flags:
        return self._cluster.tree.total(nodes.astype(np.int64), depth) > 0
