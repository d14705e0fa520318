"""A pod tolerates every NoSchedule and NoExecute taint of its node, as in Kubernetes."""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.selection import HARD, untolerated


def check(context: PlanContext) -> Faults:
    for placed in context.roles:
        for site in placed.sites:
            node = site.node
            if node.taints and (taint := untolerated(placed.role, node, HARD)):
                spelled = f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
                yield placed.gang, f"{placed.role.name} does not tolerate {spelled} on {node.name}"
