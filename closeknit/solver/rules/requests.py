"""Each device request of a pod is answered by one of its options, with attributes that match.

In CP-SAT, the seats of a site hold this.
"""

from closeknit.models import Role
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.devices.layout import DeviceLayout, DeviceOption, grouped
from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping

Matches = tuple[tuple[frozenset[tuple[int, int]], tuple[int, ...]], ...]


def resolved(layout: DeviceLayout, role: Role) -> tuple[tuple[tuple[DeviceOption, ...], ...], Matches]:
    """The role's requests and matches, as sets of one layout's devices."""
    requests = []
    for request in role.device_requests:
        options = []
        for name, option in request.options.items():
            eligible = sum(1 << at for at, device in enumerate(layout.devices) if option.admits(device))
            options.append(
                DeviceOption(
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


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for pod_set, node, devices in pods:
        extras = spec.pod_sets[pod_set].pod_type.requests[state.layout[node]].extras
        if extras and answer_of(state.wiring[node], extras, devices) is None:
            return "the devices of a pod do not answer its requests"
    return None


def has_extras(spec: GangSpec) -> bool:
    return any(request.extras for pod_set in spec.pod_sets for request in pod_set.pod_type.requests)


RULE = Rule("requests", refuse=_refuse, in_spec=has_extras)
