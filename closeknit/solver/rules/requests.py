"""Each device request of a pod is answered by one of its options, with attributes that match.

In CP-SAT, the seats of a site hold this.
"""

from closeknit.models import Role
from closeknit.solver.devices.answers import answer_of
from closeknit.solver.devices.layout import Layout, Option, grouped
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.state.bookkeeping import State

Matches = tuple[tuple[frozenset[tuple[int, int]], tuple[int, ...]], ...]


def resolved(layout: Layout, role: Role) -> tuple[tuple[tuple[Option, ...], ...], Matches]:
    """The role's requests and matches, as sets of one layout's devices."""
    requests = []
    for request in role.device_requests:
        options = []
        for name, option in request.options.items():
            eligible = sum(1 << at for at, device in enumerate(layout.devices) if option.admits(device))
            options.append(
                Option(
                    name, eligible, max(1, eligible.bit_count()) if option.count == "all" else option.count
                )
            )
        requests.append(tuple(options))
    matches = tuple(
        (
            frozenset(
                (at, position)
                for at, one in enumerate(role.device_requests)
                for position, option in enumerate(one.options)
                if match.covers(one.name, option)
            ),
            tuple(grouped(device.attribute(match.attribute) for device in layout.devices)),
        )
        for match in (role.device_matches if requests else ())
    )
    return tuple(requests), matches


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    for part, node, devices in pods:
        extras = shape.parts[part].kind.requests[state.layout[node]].extras
        if extras and answer_of(state.wiring[node], extras, devices) is None:
            return "the devices of a pod do not answer its requests"
    return None


def has_extras(shape: Shape) -> bool:
    return any(request.extras for part in shape.parts for request in part.kind.requests)


RULE = Rule("requests", refuse=_refuse, in_shape=has_extras)
