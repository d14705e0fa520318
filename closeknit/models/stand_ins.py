"""Under `options.invalidGangs: wait`, a gang on hold stands in for each waiting gang that has faults.

A stand-in holds nothing. So there is none for a gang that may have pods, whose GPUs would then look free, nor
for one without a name by which to tell its owner. The faults of those still refuse the round.
"""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from closeknit.models.errors import InputError, Place, gathered
from closeknit.models.fault import InputFault
from closeknit.models.gang import MAX_HOLD, Gang
from closeknit.models.limits import MAX_FAULTS
from closeknit.models.role import Role
from closeknit.models.salvage import salvaged

_NO_WORK = (Role(name="invalid"),)
_KEPT = ("name", "queue", "priority", "waited", "labels")
_WHERE = ("placement", "placed", "pods", "node", "nodes", "nodename", "nodelist", "hosts", "running")
"""An unknown field with a name like these may say where a gang runs."""


def asks_to_wait(round: object) -> bool:
    """Of a round as it is written, or as it is merged."""
    options = round.get("options") if isinstance(round, dict) else None
    if isinstance(options, dict):
        return options.get("invalidGangs", options.get("invalid_gangs")) == "wait"
    return getattr(options, "invalid_gangs", None) == "wait"


def stand_in(gang: Gang, faults: Iterable[InputError]) -> Gang:
    """The faults' places begin at the gang."""
    found = gathered(faults).faults
    kept = {name: getattr(gang, name) for name in _KEPT if (name,) not in [one.place for one in found]}
    listed = (*gang.faults, *map(InputFault.of, found))[:MAX_FAULTS]
    return Gang(**kept, roles=_NO_WORK, hold="; ".join(map(str, listed))[:MAX_HOLD], faults=listed)


def name_alone(gang: object) -> object:
    """A waiting gang without what it refers to, so that the rest of its round can be validated first."""
    return Gang(name=gang.name, roles=_NO_WORK) if isinstance(gang, Gang) and not gang.placement else gang


def screened(gangs: Sequence[object]) -> list[object]:
    """Each as a `Gang`, or its stand-in for the faults of its own fields, or else as it is written."""
    alike: dict[object, object] = {}

    def one(raw: object) -> object:
        try:
            return Gang.parse_among(raw, alike)
        except InputError as error:
            if not isinstance(raw, dict) or error.truncated or _may_have_pods(raw, error):
                return raw
            sound = salvaged(Gang, raw, set[Place]())
            return stand_in(sound, [error]) if sound.name else raw

    return list(map(one, gangs))


def _may_have_pods(gang: dict[object, object], error: InputError) -> bool:
    """Also if its `placement` is misspelt, or indented wrongly."""
    for fault in error.faults:
        if fault.code != "unknownField":
            continue
        is_a_count = fault.place in [("nodes",), ("pods",)] and type(gang[fault.place[0]]) is int
        if not is_a_count and get_close_matches(str(fault.place[-1])[:200].lower(), _WHERE, 1, 0.75):
            return True
    return gang.get("placement") not in (None, [], ()) or _lists_a_pod(gang)


def _lists_a_pod(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any((isinstance(one, dict) and "node" in one) or _lists_a_pod(one) for one in value)
    return isinstance(value, dict) and any(map(_lists_a_pod, value.values()))
