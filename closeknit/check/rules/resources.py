"""What a new pod asks for fits its node, beside the running pods and the other new ones."""

from closeknit.check.cluster import Amounts, Site, asked
from closeknit.check.pods import pod_name
from closeknit.check.running import spell_thousandths
from closeknit.check.trial import Faults, Trial


def check(trial: Trial) -> Faults:
    used: dict[Site, Amounts] = {}
    for placed in trial.roles:
        needs = asked(tuple(placed.role.resources.items()))
        for pod, site in placed.pods.values():
            totals = used.get(site)
            if totals is None:
                held = trial.held.get(site)
                totals = used[site] = dict(held.resources) if held else {}
            for resource, amount in needs:
                total = totals[resource] = totals.get(resource, 0) + amount
                capacity = site.capacity.get(resource, 0)
                if total > capacity:
                    sums = f"{spell_thousandths(total)} of its {spell_thousandths(capacity)} {resource}"
                    yield placed.gang, f"{pod_name(pod)} brings {pod.node} to {sums}"
