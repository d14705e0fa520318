"""The pods of a required affinity stay together, or lie beside the pods that it selects."""

from collections import Counter

from closeknit.check.context import Faults, PlanContext
from closeknit.check.rules.together import roles_apart
from closeknit.models import Affinity
from closeknit.state.gangs.pods import GangPods, RolePods


def check(context: PlanContext) -> Faults:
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
    if any(each.role.name in selected for each in roles) and all(
        one.keys() == {name} for one in found.values()
    ):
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
        context.neighbours.known[key] = led or (
            set(followers) if len(followers) == 1 else set() if followers else None
        )
    welcoming: set[int] | None = context.neighbours.known[key]
    return welcoming


def _following(new: GangPods, rule: Affinity) -> list[RolePods]:
    alike = [
        own.roles
        for own in new.gang.affinity
        if own.by_pod
        and (own.selector, own.level, own.required) == (rule.selector, rule.level, rule.required)
    ]
    selected = new.gang.matching(rule.selector or {}) if alike else ()
    return [
        each
        for each in new.roles
        if each.role.name in selected and any(not roles or each.role.name in roles for roles in alike)
    ]
