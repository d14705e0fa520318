"""The faults of several files at once, and the gangs that wait with theirs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from closeknit.adapters.core.source import Part
from closeknit.models import InputError, Round
from closeknit.models.errors import Faults, gathered
from closeknit.models.names import NameLookup
from closeknit.models.options import InvalidGangs
from closeknit.models.stand_ins import asks_to_wait, screened


def sound(parts: Sequence[Part], has_objects: bool, invalid_gangs: InvalidGangs | None) -> list[Part]:
    """The parts, once each is seen to have no fault in a field. `invalid_gangs` overrides their option."""
    if invalid_gangs:
        parts = [_with_option(part, invalid_gangs) if _is_plain(part) else part for part in parts]
    if len(parts) < 2 and not has_objects:  # a whole round, which is validated in one go
        return list(parts)
    if any(asks_to_wait(part.value) for part in parts):
        parts = [_with_stand_ins(part) if _error_of(part) else part for part in parts]
    if errors := list(filter(None, map(_error_of, parts))):
        raise with_faults_of_names(gathered(errors), parts, has_objects)
    return list(parts)


def with_faults_of_names(error: InputError, parts: Sequence[Part], has_objects: bool = False) -> InputError:
    """An error that has stopped the merge, and with it the faults that the merge would have come to."""
    if any(fault.code == "pastLimit" for fault in error.faults):
        return error
    return gathered(chain([error], _faults_of_names(parts, has_objects)))


def _faults_of_names(parts: Sequence[Part], has_objects: bool) -> Faults:
    plain = [part for part in parts if _is_plain(part)]
    unsure = {"node", "device"}
    if has_objects or len(plain) < len(parts):
        unsure |= {"level", "machine", "queue"}
    defined: dict[str, dict[str, None]] = {"level": {}, "machine": {}, "queue": {}}
    for part in plain:
        round, lost = Round.sound_part(part.value)
        unsure |= lost
        defined["level"] |= dict.fromkeys((*round.levels, *round.side_levels))
        defined["machine"] |= dict.fromkeys(round.machines)
        defined["queue"] |= dict.fromkeys(queue.name for queue in round.queues)
    names, waits = NameLookup(unsure, defined), any(asks_to_wait(part.value) for part in plain)
    for part in plain:
        for fault in Round.faults_of_names(part.value, names):
            if not (waits and fault.place[0] == "gangs"):
                yield part.located(fault)


def _is_plain(part: Part) -> bool:
    return type(part) is Part and isinstance(part.value, dict)


def _error_of(part: Part) -> InputError | None:
    try:
        _ = _is_plain(part) and part.outline
    except InputError as error:
        return error
    return None


def _with_option(part: Part, invalid_gangs: InvalidGangs) -> Part:
    options: Any = part.value.get("options") or {}
    if not isinstance(options, dict):  # which is a fault
        return part
    others = {name: value for name, value in options.items() if name != "invalid_gangs"}
    return replace(part, value=part.value | {"options": others | {"invalidGangs": invalid_gangs}})


def _with_stand_ins(part: Part) -> Part:
    gangs = part.value.get("gangs")
    if not isinstance(gangs, list):
        return part
    written = [
        new if getattr(new, "faults", ()) else old for old, new in zip(gangs, screened(gangs), strict=True)
    ]
    return replace(part, value=part.value | {"gangs": written})
