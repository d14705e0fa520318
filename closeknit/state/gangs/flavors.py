"""Which flavor some pods of a gang have."""

from collections.abc import Iterable, Mapping

from closeknit.models import Gang, Node, Pod
from closeknit.models.flavor import Flavor
from closeknit.state.cluster.tree import Site

Given = tuple[Flavor | None, ...]
"""For each of a gang's choices. None where it covers none of the pods."""


def is_of(node: Node, flavor: Flavor) -> bool:
    untainted = not any(taint in flavor.without_taints for taint in node.taints)
    return untainted and flavor.node_selector.items() <= node.labels.items()


def given(gang: Gang, pods: Iterable[Pod], sites: Mapping[str, Site], held: Iterable[Pod] = ()) -> Given:
    """The first flavor that the pods name, or else the first that has all their nodes, or else the first.

    Where some `held` pods stay beside them, those decide.
    """
    if not gang.flavors:
        return ()
    pods, held, found = list(pods), list(held), list[Flavor | None]()
    for choice in gang.flavors:
        own = [pod for pod in held if choice.covers(pod.role)]
        own = own or [pod for pod in pods if choice.covers(pod.role)]
        names, nodes = {name for pod in own for name in pod.flavors}, {sites[pod.node] for pod in own}
        named = (flavor for flavor in choice.one_of if flavor.name in names)
        suited = (flavor for flavor in choice.one_of if all(is_of(site.node, flavor) for site in nodes))
        found.append((next(named, None) or next(suited, choice.one_of[0])) if own else None)
    return tuple(found)


def counted_under(gang: Gang, flavors: Given, role: str, resource: str) -> set[str]:
    return {
        flavor.name
        for choice, flavor in zip(gang.flavors, flavors, strict=True)
        if flavor and choice.covers(role) and choice.counts(resource)
    }
