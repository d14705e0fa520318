"""A pod's node meets its `nodeSelector` and its required `nodeAffinity`, as in Kubernetes."""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.selection import mismatch


def check(context: PlanContext) -> Faults:
    for placed in context.roles:
        role = placed.role
        if role.node_selector or role.node_affinity:
            for site in placed.sites:
                if why := mismatch(role, site.node):
                    yield placed.gang, f"{role.name} is on {site.node.name}, which {why}"
