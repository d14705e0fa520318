"""A gang's state, as each kind of PodGroup spells it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import Object


@dataclass(frozen=True)
class GroupStatus:
    whole: bool
    """Its minimum is bound."""
    message: str = ""
    running: int = 0


def _condition(type: str, true: bool, reason: str, state: GroupStatus) -> Object:
    said = {"type": type, "status": str(true), "reason": reason, "message": state.message}
    return said | {"lastTransitionTime": timestamp()}


def _volcano(_: Object, state: GroupStatus) -> Object:
    """Volcano's controllers make no pods while a group is `Pending`."""
    type = "Scheduled" if state.whole else "Unschedulable"
    conditions = [_condition(type, True, type, state)] if state.whole or state.message else None
    phase = "Running" if state.whole else "Inqueue"
    return {"phase": phase, "running": state.running, "conditions": conditions}


def _coscheduling(group: Object, state: GroupStatus) -> Object:
    runs = state.whole and state.running >= (group.get("spec") or {}).get("minMember", 1)
    phase = "Running" if runs else "Scheduling" if state.whole else "Pending"
    return {"phase": phase, "running": state.running}


def _kai(_: Object, state: GroupStatus) -> Object:
    waits = _condition("UnschedulableOnNodePool", True, "Unschedulable", state) | {"nodePool": "default"}
    return {"schedulingConditions": None if state.whole else [waits]}


def _native(group: Object, state: GroupStatus) -> Object:
    """Once true, its condition stays so."""
    type = "PodGroupScheduled" if group["apiVersion"].endswith("v1alpha2") else "PodGroupInitiallyScheduled"
    conditions = (group.get("status") or {}).get("conditions") or []
    if any((one.get("type"), one.get("status")) == (type, "True") for one in conditions):
        return {}
    ours = _condition(type, state.whole, "Scheduled" if state.whole else "Unschedulable", state)
    return {"conditions": [*(one for one in conditions if one.get("type") != type), ours]}


STATUS_FIELDS: dict[kinds.Kind, Callable[[Object, GroupStatus], Object]] = {
    kinds.VOLCANO_GROUP: _volcano,
    kinds.COSCHEDULING_GROUP: _coscheduling,
    kinds.KAI_GROUP: _kai,
    kinds.NATIVE_GROUP: _native,
}


def schedulers_in(spec: object) -> Iterator[str]:
    """Those that the pod templates of any kind of job name."""
    if isinstance(spec, dict) and isinstance(name := spec.get("schedulerName"), str):
        yield name
    for part in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        yield from schedulers_in(part)
