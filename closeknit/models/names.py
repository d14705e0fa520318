"""Look up the names that one part of a round uses and another defines."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from closeknit.models.errors import Faults, InputError, Place, quoted, unknown

_MOST_COMPARED = 20_000
"""Names that are searched for the likely meant, over all the faults of one input."""


@dataclass
class NameLookup:
    """Names are of a kind: level, machine, queue, node, and so on."""

    unsure: set[str] = field(default_factory=set)
    """The kinds whose definitions are faulty or not at hand. No name of these is called unknown."""
    elsewhere: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By kind, those that other files define."""
    _compared: int = 0

    def unknown(self, kind: str, name: str | None, known: Collection[str], place: Place) -> Faults:
        others = self.elsewhere.get(kind, ())
        if name is None or name in known or name in others or kind in self.unsure:
            return
        cause = f"no {kind} {quoted(name)}."
        if self._compared < _MOST_COMPARED:
            self._compared += len(known) + len(others)
            cause = unknown(kind, name, dict.fromkeys([*others, *known]))
        yield InputError(cause, place, code="unknownName")
