"""The rules that a role states for each of its pods."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic.alias_generators import to_camel

from closeknit.models import Role, Slice
from closeknit.models.requests import DeviceMatch, DeviceRequest
from closeknit.models.units import format_quantity
from closeknit.models.words import counted
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.isolation import IsolatedRound
from closeknit.planning.explain.rule import Edit, RelaxableRule, wider

_LOCALITIES = {
    "nvlink": "a pod's GPUs in one NVLink island",
    "numa": "a pod's GPUs on one NUMA node",
    "pcie": "a pod's GPUs on one PCIe switch",
    "nic": "each NIC on a PCIe switch with a GPU",
    "rail": "the same rails for all pods",
}


class RoleRules:
    def __init__(self, case: GangCase, position: int) -> None:
        self._case, self._position, self._role = case, position, case.gang.roles[position]

    def __iter__(self) -> Iterator[RelaxableRule]:
        for rules in (self._network, self._nodes, self._gpus, self._devices):
            yield from rules()

    def _network(self) -> Iterator[RelaxableRule]:
        role, round = self._role, self._case.round
        if level := role.topology.required:
            meaning, path = f"all pods of {role.name} in one {level}", self._path("topology", "required")
            change = f"make the {level} of {role.name} preferred, not required"
            milder = wider(round, level, self._requiring, role.name)
            yield RelaxableRule(path, level, meaning, self._requiring(None), change, milder)
        for position, rule in enumerate(role.slices):
            if level := rule.required:
                meaning = f"each {counted(rule.size, 'pod')} of {role.name} in one {level}"
                meaning += " of their own" * rule.exclusive
                change = f"make the {level} of each slice preferred, not required"
                at = partial(self._slicing, position)
                milder = wider(round, level, at, "each slice")
                yield RelaxableRule(self._path("slices", position), rule, meaning, at(None), change, milder)

    def _nodes(self) -> Iterator[RelaxableRule]:
        role = self._role
        for key, value in role.node_selector.items():
            yield self._entry_rule("node_selector", key, value, f"nodes labelled {key}={value}")
        if role.node_affinity and role.node_affinity.terms:
            yield self._field_rule("node_affinity", role.node_affinity, "nodes that meet its affinity")
        for name, amount in role.resources.items():
            if amount:
                asked = format_quantity(amount)
                rule = self._entry_rule("resources", name, asked, f"{asked} {name} for each pod")
                yield replace(rule, dropping=f"ask for no {name} in {role.name}")

    def _gpus(self) -> Iterator[RelaxableRule]:
        role = self._role
        if models := list(role.gpu_models):
            yield self._field_rule("gpu_models", models, f"GPUs of model {' or '.join(models)}")
        if role.gpu_memory:
            asked = format_quantity(role.gpu_memory)
            yield self._field_rule("gpu_memory", asked, f"GPUs with {asked}")
        for name, amount in role.gpu_resources.items():
            asked = format_quantity(amount)
            yield self._entry_rule("gpu_resources", name, asked, f"{asked} {name} of each GPU")
        if role.min_nvlink_bandwidth:
            asked = format_quantity(role.min_nvlink_bandwidth)
            yield self._field_rule("min_nvlink_bandwidth", asked, "an NVLink island that is as fast")
        if role.gpus and not role.mix_models:
            meaning, change = f"one GPU model for all of {role.name}", f"let {role.name} mix GPU models"
            mix = self._setting(mix_models=True)
            yield RelaxableRule(self._path("mixModels"), False, meaning, mix, change)
        for kind, meaning in _LOCALITIES.items():
            if getattr(role.locality, kind) == "required":
                change, drop = f"make {kind} locality preferred in {role.name}", self._preferring(kind)
                yield RelaxableRule(self._path("locality", kind), "required", meaning, drop, change)

    def _devices(self) -> Iterator[RelaxableRule]:
        role = self._role
        if role.nics and not self._requests_nics():
            meaning = f"{counted(role.nics, 'NIC')} for each pod"
            yield self._rule(("nics",), role.nics, meaning, self._without_nics)
        for position, request in enumerate(role.device_requests):
            drop = partial(self._without_request, request.name)
            yield self._rule(("deviceRequests", position), request, f"the devices of {request.name}", drop)
        for position, match in enumerate(role.device_matches):
            drop = partial(self._without_match, match)
            yield self._rule(("deviceMatches", position), match, f"devices alike in {match.attribute}", drop)

    def _requests_nics(self) -> bool:
        """Only a pod's own NICs can answer a request, so taking them away would make things harder."""
        round = self._case.round
        options = [option for request in self._role.device_requests for option in request.options.values()]
        machines = filter(None, map(round.machine_of, round.nodes if options else ()))
        return any(option.admits(nic) for machine in machines for nic in machine.nics for option in options)

    def _path(self, *place: str | int) -> str:
        return self._case.path("roles", self._position, *place)

    def _rule(self, place: tuple[str | int, ...], value: Any, meaning: str, drop: Edit) -> RelaxableRule:
        change = f"let {self._role.name} do without {meaning}"
        return RelaxableRule(self._path(*place), value, meaning, drop, change)

    def _now(self, isolated: IsolatedRound) -> Role:
        return isolated.gang.roles[self._position]

    def _field_rule(self, field: str, value: Any, meaning: str) -> RelaxableRule:
        drop = self._setting(**{field: Role.model_fields[field].default})
        return self._rule((to_camel(field),), value, meaning, drop)

    def _entry_rule(self, field: str, key: str, value: Any, meaning: str) -> RelaxableRule:
        drop = self._editing(field, lambda entries: {name: entries[name] for name in entries if name != key})
        return self._rule((to_camel(field), key), value, meaning, drop)

    def _setting(self, **fields: Any) -> Edit:
        return lambda isolated: isolated.with_role(self._position, **fields)

    def _editing(self, field: str, change: Callable[[Any], Any]) -> Edit:
        """From the value that earlier edits have left."""
        return lambda now: now.with_role(self._position, **{field: change(getattr(self._now(now), field))})

    def _requiring(self, level: str | None) -> Edit:
        return self._setting(topology=self._role.topology.replace(required=level))

    def _slicing(self, position: int, level: str | None) -> Edit:
        rule = self._role.slices[position]
        milder = Slice(size=rule.size, required=level, preferred=rule.preferred or rule.required)
        milder = milder.replace(exclusive=rule.exclusive and level is not None)
        return self._editing("slices", lambda slices: (*slices[:position], milder, *slices[position + 1 :]))

    def _preferring(self, *kinds: str) -> Edit:
        return self._editing("locality", lambda now: now.replace(**dict.fromkeys(kinds, "preferred")))

    def _without_nics(self, isolated: IsolatedRound) -> IsolatedRound:
        isolated, name = self._preferring("nic", "rail")(isolated), self._role.name
        pods = (pod.replace(nics=()) if pod.role == name else pod for pod in isolated.gang.placement)
        return isolated.with_role(self._position, nics=0).with_gang(placement=tuple(pods))

    def _without_request(self, name: str, isolated: IsolatedRound) -> IsolatedRound:
        role = self._now(isolated)
        requests = tuple(one for one in role.device_requests if one.name != name)
        matches = tuple(filter(None, (_among(match, requests) for match in role.device_matches)))
        return isolated.with_role(self._position, device_requests=requests, device_matches=matches)

    def _without_match(self, match: DeviceMatch, isolated: IsolatedRound) -> IsolatedRound:
        # What is left of it once some of its requests were dropped.
        remains = _among(match, self._now(isolated).device_requests)
        matches = list(self._now(isolated).device_matches)
        if remains in matches:
            matches.remove(remains)
        return isolated.with_role(self._position, device_matches=tuple(matches))


def _among(match: DeviceMatch, requests: Iterable[DeviceRequest]) -> DeviceMatch | None:
    """The match over the requests that the role still has. With no names it would cover all."""
    left = {name for request in requests for name in (request.name, *request.options)}
    names = tuple(name for name in match.requests if name in left)
    return match.replace(requests=names) if names or not match.requests else None
