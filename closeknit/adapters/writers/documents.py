"""Rounds, plans and verdicts in our own format. A round or a plan reads back equal."""

import re
from dataclasses import asdict
from typing import Any

from closeknit.adapters.writers.serial import Syntax, serialise
from closeknit.check import Verdict
from closeknit.models import Plan, Round

_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")


def write_plan(plan: Plan, syntax: Syntax) -> str:
    return serialise(plan.model_dump(mode="json", exclude_none=True), syntax)


def write_verdict(verdict: Verdict, syntax: Syntax) -> str:
    fields = {
        "ok": verdict.ok,
        "violations": [asdict(violation) for violation in verdict.violations],
        "score": verdict.score.model_dump(mode="json"),
        "queues": [share.model_dump(mode="json", exclude_none=True) for share in verdict.queues],
        "warnings": list(verdict.warnings),
    }
    return serialise(fields, syntax)


def write_round(round: Round, syntax: Syntax) -> str:
    """Defaults are left out, except for the fields that a script would look up without asking first."""
    stated = round.model_dump(mode="json", exclude_defaults=True)
    if round.options.states_min_runtime:  # even at its default, it protects the gangs of unknown age
        stated["options"] = stated.get("options", {}) | {"minRuntime": round.options.min_runtime}
    fields = {"version": round.version, "levels": [], "machines": {}, "nodes": [], "gangs": []} | stated
    for hardware in (*stated.get("machines", {}).values(), *stated.get("nodes", ())):
        for kind in hardware.keys() & {"gpus", "nics", "devices"}:
            hardware[kind] = [_as_people_write(device) for device in hardware[kind]]
    usual = {"replicas": 1, "gpus": 0, "resources": {}}
    for gang in stated.get("gangs", ()):
        gang["roles"] = [{"name": role["name"]} | usual | role for role in gang["roles"]]
    order = [field.alias for field in Round.model_fields.values()]
    return serialise({key: fields[key] for key in order if key in fields}, syntax)


def _as_people_write(device: dict[str, Any]) -> dict[str, Any]:
    """The name first, and numbers for the groups that the models hold as names."""
    groups = ("numa", "pcie", "nvlink", "rail")
    numbers = {key: int(device[key]) for key in groups if _NUMBER.fullmatch(device.get(key, ""))}
    return {"name": device["name"]} | device | numbers
