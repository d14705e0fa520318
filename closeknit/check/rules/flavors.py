"""The roles of each entry of `flavors` have one flavor together, and their new pods are on its nodes.

The flavor is the first that the pods name, or else the first that has all their nodes, or else the first.
Where held pods stay, theirs is the flavor.
"""

from closeknit.check.context import Faults, Placed, PlanContext
from closeknit.state.gangs.flavors import given, is_of
from closeknit.state.gangs.pods import pod_name


def flavors(context: PlanContext) -> Faults:
    for placed in context.gangs:
        if placed.gang.flavors:
            yield from _faults(context, placed)


def _faults(context: PlanContext, placed: Placed) -> Faults:
    gang, pods, sites = placed.gang, placed.new.pods, context.cluster.sites
    for choice, flavor in zip(gang.flavors, given(gang, pods, sites, placed.kept), strict=True):
        others = {one.name for one in choice.one_of if one is not flavor}
        for pod in pods:
            if not flavor or not choice.covers(pod.role):
                continue
            if named := others.intersection(pod.flavors):
                yield gang.name, f"{pod_name(pod)} has the flavor {min(named)}, beside pods of {flavor.name}"
                break
            if not is_of(sites[pod.node].node, flavor):
                yield gang.name, f"{pod_name(pod)} is on {pod.node}, which is not of its flavor {flavor.name}"
                break
