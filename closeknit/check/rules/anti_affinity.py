"""A required anti-affinity keeps pods of a gang apart, or away from the pods that it selects."""

from collections import Counter
from collections.abc import Callable, Iterable

from closeknit.check.context import Faults, PlanContext
from closeknit.models import Affinity, Gang
from closeknit.state.gangs.pods import GangPods


def check(context: PlanContext) -> Faults:
    for placed in context.gangs:
        for rule in placed.gang.anti_affinity:
            if rule.required:
                keep = _within if rule.selector is None else avoid
                yield from keep(context, placed.new, rule)
    yield from repel(context, lambda gang: gang.anti_affinity)


def crowded_domains(context: PlanContext, new: GangPods, rule: Affinity) -> dict[int, dict[str, int]]:
    """Those of its new pods that hold pods of other gangs that the rule selects, each with those gangs."""
    domains = context.cluster.domains(
        (site for each in new.covered(rule.roles) for site in each.sites), rule.level
    )
    return {
        domain: others
        for domain in sorted(domains)
        if (others := context.neighbours.others(new.gang.name, rule, domain))
    }


def avoid(context: PlanContext, new: GangPods, rule: Affinity) -> Faults:
    for domain, (other, *_) in crowded_domains(context, new, rule).items():
        yield new.gang.name, f"it shares the {rule.level} {context.cluster.domain_names[domain]} with {other}"


def repel(context: PlanContext, rules_of: Callable[[Gang], Iterable[Affinity]]) -> Faults:
    """The new pods that come too near to another gang's held ones."""
    cluster = context.cluster
    closed: dict[str, dict[int, list[tuple[str, Affinity]]]] = {}
    for gang in context.running.repelling:
        for rule in rules_of(gang):
            if rule.required and rule.selector is not None:
                kept = (
                    cluster.sites[pod.node]
                    for pod in context.neighbours.kept(gang.name)
                    if not rule.roles or pod.role in rule.roles
                )
                heeded = (site for site in kept if context.neighbours.counts(rule, site))
                for domain in cluster.domains(heeded, rule.level):
                    closed.setdefault(rule.level, {}).setdefault(domain, []).append((gang.name, rule))
    for level, domains in closed.items():
        for placed in context.gangs:
            gang = placed.gang
            for domain in sorted(cluster.domains(placed.new.sites, level)):
                for holder, rule in domains.get(domain, ()):
                    if holder != gang.name and domain in _selected_in(context, placed.new, rule):
                        where = f"{level} {cluster.domain_names[domain]}"
                        yield gang.name, f"it gets a pod in the {where}, which {holder} keeps it out of"


def _selected_in(context: PlanContext, new: GangPods, rule: Affinity) -> set[int]:
    """The domains of the new pods that a rule selects."""
    selected = new.gang.matching(rule.selector or {})
    sites = (site for each in new.roles if each.role.name in selected for site in each.sites)
    return context.cluster.domains(sites, rule.level)


def _within(context: PlanContext, new: GangPods, rule: Affinity) -> Faults:
    cluster, roles = context.cluster, new.covered(rule.roles)
    depth = cluster.depth[rule.level]
    if len(roles) == 1:
        pods = (*roles[0].pods.values(), *roles[0].held.values())
        present, what = Counter(site.places[depth] for _, site in pods), f"pods of {roles[0].role.name}"
    else:
        spans = (cluster.domains(each.sites + each.held_sites, rule.level) for each in roles)
        present, what = Counter(domain for span in spans for domain in span), "roles that keep apart"
    for domain in sorted({site.places[depth] for each in roles for site in each.sites}):
        if present[domain] > 1:
            yield (
                new.gang.name,
                f"{present[domain]} {what} share the {rule.level} {cluster.domain_names[domain]}",
            )
