"""The rules that a role states for each of its pods."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from closeknit.models import Role, Slice
from closeknit.models.requests import DeviceMatch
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

        def requiring(level: str | None) -> Edit:
            return self._setting(topology=role.topology.replace(required=level))

        if level := role.topology.required:
            yield RelaxableRule(
                self._path("topology", "required"),
                level,
                f"all pods of {role.name} in one {level}",
                requiring(None),
                f"make the {level} of {role.name} preferred, not required",
                wider(round, level, requiring, role.name),
            )
        for position, rule in enumerate(role.slices):
            if level := rule.required:
                yield RelaxableRule(
                    self._path("slices", position),
                    rule,
                    f"each {counted(rule.size, 'pod')} of {role.name} in one {level}"
                    + " of their own" * rule.exclusive,
                    self._slicing(position, None),
                    f"make the {level} of each slice preferred, not required",
                    wider(round, level, partial(self._slicing, position), "each slice"),
                )

    def _nodes(self) -> Iterator[RelaxableRule]:
        role = self._role
        for key, value in role.node_selector.items():
            drop = partial(self._without_key, "node_selector", key)
            yield self._rule(("nodeSelector", key), value, f"nodes labelled {key}={value}", drop)
        if role.node_affinity and role.node_affinity.terms:
            drop_it = self._setting(node_affinity=None)
            yield self._rule(("nodeAffinity",), role.node_affinity, "nodes that meet its affinity", drop_it)
        for name, amount in role.resources.items():
            if amount:
                asked, drop = format_quantity(amount), partial(self._without_key, "resources", name)
                meaning = f"{asked} {name} for each pod"
                yield RelaxableRule(
                    self._path("resources", name), asked, meaning, drop, f"ask for no {name} in {role.name}"
                )

    def _gpus(self) -> Iterator[RelaxableRule]:
        role = self._role
        if role.gpu_models:
            meaning = f"GPUs of model {' or '.join(role.gpu_models)}"
            yield self._rule(("gpuModels",), list(role.gpu_models), meaning, self._setting(gpu_models=()))
        if role.gpu_memory:
            asked = format_quantity(role.gpu_memory)
            yield self._rule(("gpuMemory",), asked, f"GPUs with {asked}", self._setting(gpu_memory=None))
        for name, amount in role.gpu_resources.items():
            asked, drop = format_quantity(amount), partial(self._without_key, "gpu_resources", name)
            yield self._rule(("gpuResources", name), asked, f"{asked} {name} of each GPU", drop)
        if role.min_nvlink_bandwidth:
            asked, unset = (
                format_quantity(role.min_nvlink_bandwidth),
                self._setting(min_nvlink_bandwidth=None),
            )
            yield self._rule(("minNvlinkBandwidth",), asked, "an NVLink island that is as fast", unset)
        if role.gpus and not role.mix_models:
            meaning, mix = f"one GPU model for all of {role.name}", self._setting(mix_models=True)
            yield RelaxableRule(
                self._path("mixModels"), False, meaning, mix, f"let {role.name} mix GPU models"
            )
        for kind, meaning in _LOCALITIES.items():
            if getattr(role.locality, kind) == "required":
                change = f"make {kind} locality preferred in {role.name}"
                yield RelaxableRule(
                    self._path("locality", kind), "required", meaning, partial(self._preferring, kind), change
                )

    def _devices(self) -> Iterator[RelaxableRule]:
        role = self._role
        if role.nics and not self._requests_nics():
            yield self._rule(
                ("nics",), role.nics, f"{counted(role.nics, 'NIC')} for each pod", self._without_nics
            )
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
        return RelaxableRule(
            self._path(*place), value, meaning, drop, f"let {self._role.name} do without {meaning}"
        )

    def _now(self, isolated: IsolatedRound) -> Role:
        return isolated.gang.roles[self._position]

    def _setting(self, **fields: Any) -> Edit:
        return lambda isolated: isolated.with_role(self._position, **fields)

    def _slicing(self, position: int, level: str | None) -> Edit:
        rule = self._role.slices[position]
        milder = Slice(size=rule.size, required=level, preferred=rule.preferred or rule.required)
        milder = milder.replace(exclusive=rule.exclusive and level is not None)

        def edit(isolated: IsolatedRound) -> IsolatedRound:
            slices = self._now(isolated).slices
            return isolated.with_role(
                self._position, slices=(*slices[:position], milder, *slices[position + 1 :])
            )

        return edit

    def _without_key(self, field: str, key: str, isolated: IsolatedRound) -> IsolatedRound:
        left = {name: value for name, value in getattr(self._now(isolated), field).items() if name != key}
        return isolated.with_role(self._position, **{field: left})

    def _preferring(self, kind: str, isolated: IsolatedRound) -> IsolatedRound:
        locality = self._now(isolated).locality.replace(**{kind: "preferred"})
        return isolated.with_role(self._position, locality=locality)

    def _without_nics(self, isolated: IsolatedRound) -> IsolatedRound:
        isolated = self._preferring("nic", self._preferring("rail", isolated))
        pods = (
            pod.replace(nics=()) if pod.role == self._role.name else pod for pod in isolated.gang.placement
        )
        return isolated.with_role(self._position, nics=0).with_gang(placement=tuple(pods))

    def _without_request(self, name: str, isolated: IsolatedRound) -> IsolatedRound:
        requests = tuple(one for one in self._now(isolated).device_requests if one.name != name)
        return self._matching(isolated.with_role(self._position, device_requests=requests))

    def _without_match(self, match: DeviceMatch, isolated: IsolatedRound) -> IsolatedRound:
        # What is left of it once some of its requests were dropped.
        remains = _among(match, self._now(isolated))
        matches = list(self._now(isolated).device_matches)
        if remains in matches:
            matches.remove(remains)
        return isolated.with_role(self._position, device_matches=tuple(matches))

    def _matching(self, isolated: IsolatedRound) -> IsolatedRound:
        role = self._now(isolated)
        matches = filter(None, (_among(match, role) for match in role.device_matches))
        return isolated.with_role(self._position, device_matches=tuple(matches))


def _among(match: DeviceMatch, role: Role) -> DeviceMatch | None:
    """The match over the requests that the role still has. With no names it would cover all."""
    left = {name for request in role.device_requests for name in (request.name, *request.options)}
    names = tuple(name for name in match.requests if name in left)
    return match.replace(requests=names) if names or not match.requests else None
