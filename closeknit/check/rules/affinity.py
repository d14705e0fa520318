"""Pods join other pods, or keep away from them: those of their own gang, or of others.

A selector **matches** a pod by the labels of its role, laid over those of its gang. `weight` multiplies the
cost of a preference.

- `affinity`: its pods stay together. As a preference it costs the domains that they span, less one.
- `antiAffinity` of one role: no new pod shares a domain with another of the role. As a preference it costs
  its pods, less the domains that they span.
- `antiAffinity` of several roles: no new pod shares a domain with a pod of another of the roles. As a
  preference it costs the domains that hold more than one of the roles.
- `affinity` with a `selector`: each new pod's domain holds a matching pod of another gang. It also holds if
  a new pod that it covers matches, and no pod of another gang does. As a preference it costs the domains of
  its new pods where it fails.
- The same with `byPod`: each new pod's domain holds a matching pod, of any gang, that is no follower. If
  there is none anywhere, all followers may share one domain. A pod that does not match may also join
  followers. As a preference it costs the same, counted apart for the pods that match and those that do not.
- `antiAffinity` with a `selector`: no new pod's domain holds a matching pod of another gang. If required, it
  also keeps their new matching pods away from the gang's held pods. As a preference it costs the domains of
  its new pods where it fails. With `byPod`, the matching pods of other gangs in them.

A **follower** is a new pod that matches the selector and has the same `byPod` affinity itself. So pods that
need each other's company cannot open two domains at once, as they could not under kube-scheduler. With
`ignoreMissingLevel`, pods on nodes that lack the level neither attract nor repel.

`exclusive` is a required anti-affinity of the whole gang against every other gang.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules.network import roles_apart
from closeknit.models import Affinity, Gang
from closeknit.state.gangs.pods import GangPods, RolePods


def affinity(context: PlanContext) -> Faults:
    """The pods of a required affinity stay together, or lie beside the pods that it selects."""
    for placed in context.gangs:
        for rule in placed.gang.affinity:
            if not rule.required:
                continue
            name = placed.gang.name
            if rule.selector is None:
                roles = placed.new.covered(rule.roles)
                if how := roles_apart(context.cluster, roles, rule.level):
                    yield name, f"the affinity of {' and '.join(each.role.name for each in roles)} {how}"
            else:
                for domain in lonely_domains(context, placed.new, rule):
                    where = f"{rule.level} {context.cluster.domain_names[domain]}"
                    company = "pod" if rule.by_pod else "gang"
                    yield name, f"it gets a pod in the {where}, which holds no {company} that it selects"


def lonely_domains(context: PlanContext, new: GangPods, rule: Affinity) -> list[int]:
    """Those of its new pods that lack the company that the rule asks for. By pod, one may be there twice."""
    name, found = new.gang.name, context.neighbours.matching(rule)
    selected, roles = new.gang.matching(rule.selector or {}), new.covered(rule.roles)

    def domains(*of_selected: bool) -> list[int]:
        sites = (site for each in roles if (each.role.name in selected) in of_selected for site in each.sites)
        return sorted(context.cluster.domains(sites, rule.level))

    if rule.by_pod:
        welcoming = _open_to_followers(context, rule) if domains(True) else None
        unwelcome = [domain for domain in domains(True) if welcoming is not None and domain not in welcoming]
        return unwelcome + [domain for domain in domains(False) if domain not in found]
    selects_itself = any(each.role.name in selected for each in roles)
    if selects_itself and all(one.keys() == {name} for one in found.values()):
        return []
    return [domain for domain in domains(True, False) if not context.neighbours.others(name, rule, domain)]


def _open_to_followers(context: PlanContext, rule: Affinity) -> set[int] | None:
    """Followers are the new pods that state the rule and match it. None leaves them every domain."""
    key = "followers", repr(rule.model_copy(update={"roles": (), "weight": 1}))
    if key not in context.neighbours.known:
        followers, depth = Counter[int](), context.cluster.depth[rule.level]
        for placed in context.gangs:
            for role in _following(placed.new, rule):
                sites = (site for _, site in role.pods.values() if context.neighbours.counts(rule, site))
                followers.update(site.places[depth] for site in sites)
        found = context.neighbours.matching(rule)
        led = {domain for domain, gangs in found.items() if gangs.total() > followers[domain]}
        alone = set(followers) if len(followers) == 1 else set()
        context.neighbours.known[key] = led or (alone if followers else None)
    welcoming: set[int] | None = context.neighbours.known[key]
    return welcoming


def _following(new: GangPods, rule: Affinity) -> list[RolePods]:
    same = rule.selector, rule.level, rule.required
    by_pod = (own for own in new.gang.affinity if own.by_pod)
    alike = [own.roles for own in by_pod if (own.selector, own.level, own.required) == same]
    selected = new.gang.matching(rule.selector or {}) if alike else ()
    matching = (each for each in new.roles if each.role.name in selected)
    return [each for each in matching if any(not roles or each.role.name in roles for roles in alike)]


def anti_affinity(context: PlanContext) -> Faults:
    """A required anti-affinity keeps pods of a gang apart, or away from the pods that it selects."""
    for placed in context.gangs:
        for rule in placed.gang.anti_affinity:
            if rule.required:
                keep = _within if rule.selector is None else avoid
                yield from keep(context, placed.new, rule)
    yield from repel(context, lambda gang: gang.anti_affinity)


def crowded_domains(context: PlanContext, new: GangPods, rule: Affinity) -> dict[int, dict[str, int]]:
    """Those of its new pods that hold pods of other gangs that the rule selects, each with those gangs."""
    domains = sorted(context.cluster.domains(new.sites_of(rule.roles), rule.level))
    others = {domain: context.neighbours.others(new.gang.name, rule, domain) for domain in domains}
    return {domain: gangs for domain, gangs in others.items() if gangs}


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
                pods = context.neighbours.kept(gang.name)
                kept = (cluster.sites[pod.node] for pod in pods if not rule.roles or pod.role in rule.roles)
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
            where = f"{rule.level} {cluster.domain_names[domain]}"
            yield new.gang.name, f"{present[domain]} {what} share the {where}"


def exclusive(context: PlanContext) -> Faults:
    """An exclusive gang shares no domain of that level with another gang."""
    for placed in context.gangs:
        if placed.gang.topology.exclusive:
            yield from avoid(context, placed.new, *_as_anti_affinity(placed.gang))
    yield from repel(context, _as_anti_affinity)


def _as_anti_affinity(gang: Gang) -> list[Affinity]:
    level = gang.topology.exclusive
    return [Affinity(level=level, required=True, selector={})] if level else []
