"""The rules that only narrow the nodes which a role may use.

Preferred node affinity is a preference. A node is worth the weights of the terms that it meets. A pod costs
what its node is worth less than the best node that its role may use by `usable`, `selectors` and `taints`.

A maintenance window admits a gang whose `duration`, or else `options.assumedDuration`, is at most
`startsIn`, or that is `preemptible`. One that is under way (`startsIn: 0`) admits none. The window's own
`duration` is for replays.
"""

from itertools import compress

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.selection import HARD, closed, mismatch, untolerated


def usable(context: PlanContext) -> Faults:
    """A pod starts only on a node that has a machine and is schedulable."""
    for placed in context.roles:
        for site in placed.sites:
            if why := closed(site):
                yield placed.gang, f"{placed.role.name} is on {site.node.name}, which {why}"


def selectors(context: PlanContext) -> Faults:
    """A pod's node meets its `nodeSelector` and its required `nodeAffinity`, as in Kubernetes."""
    for placed in context.roles:
        role = placed.role
        if role.node_selector or role.node_affinity:
            for site in placed.sites:
                if why := mismatch(role, site.node):
                    yield placed.gang, f"{role.name} is on {site.node.name}, which {why}"


def taints(context: PlanContext) -> Faults:
    """A pod tolerates every NoSchedule and NoExecute taint of its node, as in Kubernetes."""
    for placed in context.roles:
        for site in placed.sites:
            node = site.node
            if node.taints and (taint := untolerated(placed.role, node, HARD)):
                spelled = f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
                yield placed.gang, f"{placed.role.name} does not tolerate {spelled} on {node.name}"


def maintenance(context: PlanContext) -> Faults:
    """A maintenance window admits only gangs that end in time or are preemptible, and none once under way."""
    windows = sorted(context.round.maintenance, key=lambda window: window.starts_in, reverse=True)
    soonest_of: dict[tuple[bool, ...], dict[str, float]] = {}
    for placed in context.gangs if windows else ():
        gang = placed.gang
        binds = tuple(not window.is_for(gang) for window in windows)
        if binds not in soonest_of:
            soonest_of[binds] = {
                node: one.starts_in for one in compress(windows, binds) for node in one.nodes
            }
        soonest = soonest_of[binds]
        duration = context.round.options.assumed_duration if gang.duration is None else gang.duration
        for node in dict.fromkeys(site.node.name for site in placed.new.sites):
            starts_in = soonest.get(node)
            if starts_in is None:
                continue
            if not starts_in:
                yield gang.name, f"{node} is under maintenance"
            elif not gang.preemptible and duration > starts_in:
                runs = "states no duration" if gang.duration is None else f"runs for {gang.duration:.10g} s"
                yield gang.name, f"maintenance of {node} starts in {starts_in:.10g} s, and it {runs}"
