"""`brokenPreferences`: the stated preferences that a plan breaks.

It counts one for each `preferred` of a gang, role or `slices` entry that fails, one for each role on a
`PreferNoSchedule` taint, and the costs of affinities, spreads and preferred nodes.
"""

from collections import Counter

from closeknit.check.context import PlanContext
from closeknit.check.measures.accumulator import CostAccumulator
from closeknit.check.rules.affinity import crowded_domains, lonely_domains
from closeknit.check.rules.spread import too_full
from closeknit.models.steps import Measure
from closeknit.state.cluster.selection import affinity_score, untolerated
from closeknit.state.gangs.pods import GangPods, RolePods


def count(context: PlanContext, totals: CostAccumulator) -> None:
    for placed in context.gangs:
        broken = _among_its_own(context, placed.after)
        if placed.before:
            broken -= _among_its_own(context, placed.before)
        gang = placed.gang
        for rule in gang.affinity:
            if rule.selector is not None and not rule.required:
                broken += rule.weight * len(lonely_domains(context, placed.new, rule))
        for rule in gang.anti_affinity:
            if rule.selector is not None and not rule.required:
                crowds = crowded_domains(context, placed.new, rule).values()
                broken += rule.weight * sum(sum(gangs.values()) if rule.by_pod else 1 for gangs in crowds)
        for spread in gang.spread:
            if not spread.required:
                broken += max(too_full(context, placed.new, spread).values(), default=0)
        if broken:
            totals.add(placed.charged_to, Measure.BROKEN_PREFERENCES, broken)


def _among_its_own(context: PlanContext, pods: GangPods) -> int:
    cluster, gang = context.cluster, pods.gang
    level = gang.topology.preferred
    broken = int(level is not None and len(cluster.domains(pods.sites, level)) > 1)
    for placed in pods.roles:
        broken += _of_role(context, placed)
    for rule in gang.affinity:
        if rule.selector is None and not rule.required:
            broken += rule.weight * max(0, len(cluster.domains(pods.sites_of(rule.roles), rule.level)) - 1)
    for rule in gang.anti_affinity:
        if rule.selector is None and not rule.required:
            roles = pods.covered(rule.roles)
            present = Counter(domain for each in roles for domain in cluster.domains(each.sites, rule.level))
            if len(roles) == 1:
                broken += rule.weight * (len(roles[0].pods) - len(present))
            else:
                broken += rule.weight * sum(sharing > 1 for sharing in present.values())
    return broken


def _of_role(context: PlanContext, placed: RolePods) -> int:
    cluster, role = context.cluster, placed.role
    level = role.topology.preferred
    broken = int(level is not None and len(cluster.domains(placed.sites, level)) > 1)
    for rule in role.slices:
        if rule.preferred:
            depth = cluster.depth[rule.preferred]
            spans = {(index // rule.size, site.places[depth]) for index, (_, site) in placed.pods.items()}
            broken += len(spans) > len({run for run, _ in spans})
    if role.node_affinity and role.node_affinity.preferred:
        best = context.standing.slots.best_affinity_score(role)
        broken += sum(max(0, best - affinity_score(role, site.node)) for _, site in placed.pods.values())
    for site in placed.sites:
        if site.node.taints and untolerated(role, site.node, ["PreferNoSchedule"]):
            return broken + 1
    return broken
