"""A domain that gets a new pod holds at most `maxSkew` more selected pods than the emptiest.

As a preference, a spread costs the pods too many in the fullest such domain.

Without `nodes`, it compares the domains with a node that a covered role may use by `usable`, `selectors` and
`taints`, and counts all pods that match. With `nodes`, it compares those with a node of the set, and counts
the matching pods on nodes of the set.

With fewer domains than `minDomains`, the emptiest counts as having no pod. If a gang's spreads with some
selector leave out a role that has no `labels` of its own, no spread with that selector counts that role's
pods.
"""

from collections import Counter
from typing import NamedTuple

from closeknit.check.context import Faults, PlanContext
from closeknit.models import Role, Spread
from closeknit.state.cluster.selection import is_among
from closeknit.state.cluster.slots import selection_of
from closeknit.state.gangs.pods import GangPods


class _DomainCounts(NamedTuple):
    pods: Counter[int]
    emptiest: int


def spread(context: PlanContext) -> Faults:
    for placed in context.gangs:
        for rule in placed.gang.spread:
            for domain, excess in too_full(context, placed.new, rule).items() if rule.required else ():
                where = f"the {rule.level} {context.cluster.domain_names[domain]}"
                emptiest = _counts(context, placed.new, rule).emptiest
                holds = f"{emptiest + rule.max_skew + excess} selected pods and the emptiest {emptiest}"
                least = f" and minDomains {rule.min_domains}" * (rule.min_domains > 1)
                yield placed.gang.name, f"{where} holds {holds}, with maxSkew {rule.max_skew}{least}"


def too_full(context: PlanContext, new: GangPods, rule: Spread) -> dict[int, int]:
    """The domains of its new pods that are beyond the skew, and by how many pods."""
    counts = _counts(context, new, rule)
    domains = sorted(context.cluster.domains(new.sites_of(rule.roles), rule.level))
    excess = {domain: counts.pods[domain] - counts.emptiest - rule.max_skew for domain in domains}
    return {domain: pods for domain, pods in excess.items() if pods > 0}


def _counts(context: PlanContext, new: GangPods, rule: Spread) -> _DomainCounts:
    roles = [each.role for each in new.covered(rule.roles)]
    usable = frozenset(() if rule.nodes else map(selection_of, roles))
    key = frozenset(rule.selector.items()), rule.level, rule.min_domains, repr(rule.nodes), usable
    if key not in context.neighbours.known:
        context.neighbours.known[key] = _count(context, roles, rule)
    counts: _DomainCounts = context.neighbours.known[key]
    return counts


def _count(context: PlanContext, roles: list[Role], rule: Spread) -> _DomainCounts:
    depth, known = context.cluster.depth[rule.level], context.standing.known
    selected = context.neighbours.selected(rule.selector)
    sites = [site for gang, role, site in selected if known[gang].is_spread(role.name, rule.selector)]
    if rule.nodes:
        if (key := repr(rule.nodes)) not in context.neighbours.known:
            among = {site for site in context.cluster.sites.values() if is_among(rule.nodes, site)}
            context.neighbours.known[key] = among
        sites = [site for site in sites if site in context.neighbours.known[key]]
        compared = context.cluster.domains(context.neighbours.known[key], rule.level)
    else:
        pools = (pool for role in roles for pool in context.standing.slots.pools(role))
        compared = {domain for pool in pools for domain in pool.by_domain(depth)[0]}
    pods = Counter(site.places[depth] for site in sites)
    emptiest = min(pods[domain] for domain in compared) if len(compared) >= rule.min_domains else 0
    return _DomainCounts(pods, emptiest)
