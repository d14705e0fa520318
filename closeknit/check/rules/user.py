"""The rules that a user has added. Each is reported under its own name."""

from collections import Counter
from collections.abc import Iterable

from closeknit.check.context import Faults, PlanContext
from closeknit.models.user_rules import GangRule
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.pods import GangPods, look_up
from closeknit.state.user_rules import CapAmounts, in_words, permits


def faults_by_rule(context: PlanContext) -> dict[str, Faults]:
    rules = context.standing.user_rules
    of_caps = {cap.name: _within_cap(context, cap) for cap in rules.caps}
    return of_caps | {rule.name: _allowed(context, rule) for rule in rules.gang_rules}


def _within_cap(context: PlanContext, cap: CapAmounts) -> Faults:
    cluster, standing = context.cluster, context.standing

    def domain(site: Site) -> int:
        return site.places[cluster.depth[cap.level]] if cap.level else -1

    def use(gangs: Iterable[GangPods]) -> Counter[int]:
        used = Counter[int]()
        for one in gangs:
            for role in one.roles:
                for pod, site in role.pods.values():
                    used[domain(site)] += cap.load(one.gang, role.role) * cap.factor.get(pod.node, 0)
        return used

    most: dict[int, int] = {}
    for node, stated in cap.most.items():
        at = domain(cluster.sites[node])
        most[at] = min(stated, most.get(at, stated))
    used = use(
        look_up(gang, standing.gangs[name].held, cluster.sites) for name, gang in standing.known.items()
    )
    used.subtract(use(evicted.gone for evicted in context.evicted.values()))
    used.update(use(placed.new for placed in context.gangs))
    for placed in context.gangs:
        for at in +use([placed.new]):
            if used[at] > most[at]:
                where = f"{cap.level} {cluster.domain_names[at]}" if cap.level else "the cluster"
                yield (
                    placed.gang.name,
                    f"{where} uses {in_words(used[at])}, and its cap is {in_words(most[at])}",
                )


def _allowed(context: PlanContext, rule: GangRule) -> Faults:
    for placed in context.gangs:
        sites = (site for role in placed.after.roles for _, site in role.pods.values())
        if not permits(rule, placed.gang, (site.node for site in sites if site.has_machine)):
            yield placed.gang.name, "the rule does not allow its nodes"
