"""What pods count toward the limits of their queues."""

from collections.abc import Iterable

from closeknit.solver.index import Cap, Holding, Index, Member
from closeknit.solver.shapes import Change, Kind, Shape


def of_one_pod(cap: Cap, pod: Kind | Holding) -> int:
    """What one pod has of the cap's resource."""
    if cap.resource is None:
        return pod.milli
    return next((amount for resource, amount in pod.needs if resource == cap.resource), 0)


def has_flavor(cap: Cap, shape: Shape, flavors: tuple[str, ...], part: int) -> bool:
    """Whether a part has the cap's flavor."""
    return cap.flavor is None or any(
        name == cap.flavor and (shape.parts[part].role, cap.resource) in choice.charged
        for choice, name in zip(shape.choices, flavors, strict=False)
    )


def held_toward(index: Index, cap: Cap, member: Member, holdings: Iterable[Holding]) -> int:
    if cap.flavor is not None:
        charged = member.flavors.get(cap.flavor, ())
        holdings = [held for held in holdings if (held.role, cap.resource) in charged]
    if cap.model is None:
        return sum(of_one_pod(cap, holding) for holding in holdings)
    return sum(
        index.models_of(held.node, held.devices).count(cap.model) * (held.share or 1000)
        if held.named and index.layouts[index.layout[held.node]].mixed
        else held.milli * (index.model.item(held.node) == cap.model)
        for held in holdings
    )


def placed_toward(index: Index, cap: Cap, shape: Shape, change: Change) -> int:
    if cap.model is None:
        amounts = [
            of_one_pod(cap, part.kind) * has_flavor(cap, shape, change.flavors, at)
            for at, part in enumerate(shape.parts)
        ]
        return sum([amounts[part] for part, _, _ in change.pods])
    return sum(
        index.models_of(node, devices).count(cap.model) * shape.parts[part].kind.each
        for part, node, devices in change.pods
    )
