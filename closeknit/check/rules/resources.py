"""What a new pod asks for fits its node, beside the running pods and the other new ones."""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.tree import Amounts, Site, asked
from closeknit.state.gangs.pods import pod_name
from closeknit.state.running import spell_thousandths


def check(context: PlanContext) -> Faults:
    used: dict[Site, Amounts] = {}
    for placed in context.roles:
        needs = asked(tuple(placed.role.resources.items()))
        for pod, site in placed.pods.values():
            totals = used.get(site)
            if totals is None:
                held = context.held.get(site)
                totals = used[site] = dict(held.resources) if held else {}
            for resource, amount in needs:
                total = totals[resource] = totals.get(resource, 0) + amount
                capacity = site.capacity.get(resource, 0)
                if total > capacity:
                    sums = f"{spell_thousandths(total)} of its {spell_thousandths(capacity)} {resource}"
                    yield placed.gang, f"{pod_name(pod)} brings {pod.node} to {sums}"
