"""`brokenPreferences`: the stated preferences that a plan breaks."""

from collections import Counter

from closeknit.check.cluster import Cluster
from closeknit.check.measures.tally import Tally
from closeknit.check.pods import GangPods, RolePods
from closeknit.check.rules.affinity import lonely_domains
from closeknit.check.rules.anti_affinity import crowded_domains
from closeknit.check.selection import untolerated
from closeknit.check.trial import Trial
from closeknit.models.steps import Measure


def count(trial: Trial, tally: Tally) -> None:
    cluster = trial.cluster
    for placed in trial.gangs:
        broken = _among_its_own(cluster, placed.after)
        if placed.before:
            broken -= _among_its_own(cluster, placed.before)
        gang = placed.gang
        for rule in gang.affinity:
            if rule.selector is not None and not rule.required:
                broken += len(lonely_domains(trial, placed.new, rule))
        for rule in gang.anti_affinity:
            if rule.selector is not None and not rule.required:
                broken += len(crowded_domains(trial, placed.new, rule))
        if broken:
            tally.add(placed.stage, Measure.BROKEN_PREFERENCES, broken)


def _among_its_own(cluster: Cluster, pods: GangPods) -> int:
    gang = pods.gang
    level = gang.topology.preferred
    broken = int(level is not None and len(cluster.domains(pods.sites, level)) > 1)
    for placed in pods.roles:
        broken += _of_role(cluster, placed)
    for rule in gang.affinity:
        if rule.selector is None and not rule.required:
            sites = [site for placed in pods.covered(rule.roles) for site in placed.sites]
            broken += max(0, len(cluster.domains(sites, rule.level)) - 1)
    for rule in gang.anti_affinity:
        if rule.selector is None and not rule.required:
            roles = pods.covered(rule.roles)
            present = Counter(domain for each in roles for domain in cluster.domains(each.sites, rule.level))
            if len(roles) == 1:
                broken += len(roles[0].pods) - len(present)
            else:
                broken += sum(sharing > 1 for sharing in present.values())
    return broken


def _of_role(cluster: Cluster, placed: RolePods) -> int:
    role = placed.role
    level = role.topology.preferred
    broken = int(level is not None and len(cluster.domains(placed.sites, level)) > 1)
    for rule in role.slices:
        if rule.preferred:
            depth = cluster.depth[rule.preferred]
            spans = {(index // rule.size, site.places[depth]) for index, (_, site) in placed.pods.items()}
            broken += len(spans) > len({run for run, _ in spans})
    for site in placed.sites:
        if site.node.taints and untolerated(role, site.node, ["PreferNoSchedule"]):
            return broken + 1
    return broken
