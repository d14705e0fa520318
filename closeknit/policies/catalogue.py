"""The policies by name: Gavel's, and those that installed packages add."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import entry_points

from closeknit.models.errors import InputError, quoted, unknown
from closeknit.policies.builtin import fairness, queues, throughput
from closeknit.policies.builtin.allox import allox
from closeknit.policies.builtin.gandiva import gandiva
from closeknit.policies.builtin.water_filling import water_filling
from closeknit.policies.model import Model, Shares, View
from closeknit.policies.policy import BuiltInPolicy, Policy

ENTRY_POINTS = "closeknit.policies"
_ALLOX = re.compile(r"allox_alpha=(0?\.[0-9]{1,9}|1|1\.0)")


def _in_three_views(name: str, blind: Policy) -> dict[str, Policy]:
    views = {name: blind.view, f"{name}_perf": View.PERF, f"{name}_packed": View.PACKED}
    return {named: replace(blind, view=view) for named, view in views.items()}


def _ours(
    allocate: Callable[[Model], Shares],
    view: View = View.PERF,
    heeds: str = "",
    fills: bool = True,
    **more: bool,
) -> Policy:
    return BuiltInPolicy(allocate, view, fills, heeds=frozenset(heeds.split()), steady=True, **more)


_BY_COST = "max_sum_throughput_normalized_by_cost"
_DEADLINES = _ours(throughput.max_throughput_by_cost_with_deadlines, heeds="deadline")
_FINISH_TIME = _ours(fairness.finish_time_fairness, View.REFERENCE, reads_steps=True)
_TOTAL_DURATION = _ours(throughput.min_total_duration, View.REFERENCE, reads_steps=True)
POLICIES = {
    "allox": _ours(allox, single_gpu=True, reads_steps=True),
    "fifo": _ours(queues.fifo, View.EQUAL, fills=False),
    "fifo_perf": _ours(queues.fifo_afresh, fills=False),
    "fifo_packed": _ours(queues.fifo_afresh, View.PACKED, fills=False),
    "finish_time_fairness": _FINISH_TIME,
    "finish_time_fairness_perf": replace(_FINISH_TIME, view=View.PERF),
    "finish_time_fairness_packed": replace(_FINISH_TIME, view=View.PACKED, heeds=frozenset(["weight"])),
    "gandiva": _ours(gandiva, View.PACKED),
    "isolated": _ours(fairness.isolated, View.EQUAL),
    "lifo": _ours(queues.lifo, fills=False),
    **_in_three_views("max_min_fairness", _ours(fairness.max_min_fairness, View.EQUAL, "weight")),
    **_in_three_views("max_min_fairness_water_filling", _ours(water_filling, View.EQUAL, "weight entity")),
    "max_sum_throughput_perf": _ours(throughput.max_sum_throughput),
    f"{_BY_COST}_perf": _ours(throughput.max_throughput_by_cost),
    f"{_BY_COST}_perf_SLOs": _DEADLINES,
    f"{_BY_COST}_packed_SLOs": replace(_DEADLINES, view=View.PACKED),
    **_in_three_views("min_total_duration", _TOTAL_DURATION),
    "sjf": _ours(queues.sjf, fills=False, reads_steps=True),
    "sjf_packed": _ours(queues.sjf_packed, View.PACKED, fills=False, reads_steps=True),
    "srtf": _ours(queues.srtf, fills=False, reads_steps=True),
}


def policy_names() -> list[str]:
    return list(dict.fromkeys([*POLICIES, *sorted(entry_points(group=ENTRY_POINTS).names)]))


def is_built_in(name: str) -> bool:
    return name in POLICIES or bool(_ALLOX.fullmatch(name))


def find_policy(name: str) -> Policy:
    if name in POLICIES:
        return POLICIES[name]
    if alpha := _ALLOX.fullmatch(name):
        return replace(POLICIES["allox"], allocate=partial(allox, alpha=float(alpha[1])))
    for entry in entry_points(group=ENTRY_POINTS, name=name):
        try:
            found = entry.load()
        except Exception as error:  # a package can fail in any way
            cause = f"{quoted(name)} cannot be loaded from {entry.value}: {error!r}"
            raise InputError(cause, ("policy",)) from None
        if not isinstance(found, Policy):
            raise InputError(f"{entry.value} is not a closeknit.policies.Policy", ("policy",))
        return found
    hint = f" Your own gets a name from an entry point in the group {ENTRY_POINTS}." * (":" in name)
    raise InputError(
        unknown("policy", name, policy_names(), "policies") + hint, ("policy",), code="unknownName"
    )
