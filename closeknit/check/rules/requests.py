"""Each device request of a pod is answered once, by eligible devices that agree where they must.

A request is answered in the pod's `devices` by one of its options, with `count` eligible devices. No device
answers two requests. A GPU or NIC that answers one is among the pod's own `gpus` or `nics`. The devices that
answer the requests of a `deviceMatches` entry all have its attribute, with one value.
"""

from collections import Counter
from collections.abc import Iterator

from closeknit.check.context import Faults, PlanContext
from closeknit.models import Pod, Role
from closeknit.models.requests import DeviceOption
from closeknit.state.cluster.layout import Layout
from closeknit.state.gangs.pods import pod_name
from closeknit.state.running import other_devices


def requests(context: PlanContext) -> Faults:
    for placed in context.roles:
        if placed.role.device_requests:
            for pod, site in placed.pods.values():
                for fault in _faults(placed.role, pod, site.layout):
                    yield placed.gang, f"{pod_name(pod)} {fault}"


def _faults(role: Role, pod: Pod, layout: Layout) -> Iterator[str]:
    answers: dict[tuple[str, str], tuple[str, ...]] = {}
    known: set[str] = set()
    for request in role.device_requests:
        options = request.options
        known.update(options)
        chosen = [name for name in options if name in pod.devices]
        if len(chosen) == 1:
            answers[request.name, chosen[0]] = pod.devices[chosen[0]]
            yield from _against(options[chosen[0]], chosen[0], pod, layout)
        else:
            yield f"has {len(chosen)} answers to {request.name}, and needs one"
    for name in pod.devices:
        if name not in known:
            yield f"answers {name}, which its role does not request"
    for name, uses in Counter(name for names in answers.values() for name in names).items():
        if uses > 1:
            yield f"answers with {name} {uses} times"
    for name in other_devices(pod):
        if name in layout.gpus or name in layout.nics:
            yield f"answers with {name}, which is not among its own gpus or nics"
    for match in role.device_matches:
        names = [name for option, given in answers.items() if match.covers(*option) for name in given]
        values = {layout.devices[name].attribute(match.attribute) for name in names if name in layout.devices}
        if None in values or len(values) > 1:
            yield f"answers with {', '.join(names)}, which do not all have one {match.attribute}"


def _against(option: DeviceOption, key: str, pod: Pod, layout: Layout) -> Iterator[str]:
    given = pod.devices[key]
    for name in given:
        if name not in layout.devices or not option.admits(layout.devices[name]):
            yield f"answers {key} with {name}, which is no eligible device of {pod.node}"
    eligible = map(option.admits, layout.devices.values())
    count = max(1, sum(eligible)) if option.count == "all" else option.count
    if len(given) != count:
        yield f"answers {key} with {len(given)} devices, and needs {count}"
