"""What Slurm says of one job, node, partition or reservation, whichever command or file said it.

Every form is brought to the keys and the spelling of `scontrol show`, so that a value has one parser.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, TypeVar

from closeknit.adapters.core.source import Part, SourceLocation
from closeknit.models import InputError

Kind = Literal["job", "node", "partition", "reservation", "gres", "settings"]
Locate = Callable[[str], SourceLocation]
"""From a key, or from "" for the whole record."""
Value = TypeVar("Value")

TASKS_PER_NODE = "slurm/tasks-per-node"
"""The label of a role whose pods each stand for several tasks."""

_NOTHING = frozenset({"", "(null)", "n/a", "none", "unknown", "not_set", "invalid"})


class Authority(IntEnum):
    """Where two sources state one key, the higher is believed."""

    WRITTEN = 0
    """By a person: the configuration, or a batch script."""
    TABLE = 1
    JSON = 2
    SCONTROL = 3


class NodeShare(NamedTuple):
    """What a running job has on each of some nodes."""

    nodes: str
    gres: str
    cpu_ids: str = ""
    memory: str = ""


@dataclass(frozen=True, slots=True)
class SlurmRecord:
    kind: Kind
    name: str
    values: dict[str, str]
    locate: Locate
    authority: Authority
    shares: tuple[NodeShare, ...] = ()

    def has(self, *keys: str) -> bool:
        """Whether a source speaks of any of these, if only to say that there is none."""
        return not self.values.keys().isdisjoint(keys)

    def text(self, key: str) -> str:
        value = self.values.get(key, "")
        return "" if value.lower() in _NOTHING else value

    def read(self, key: str, parse: Callable[[str], Value]) -> Value | None:
        """`parse` raises `ValueError` with the cause."""
        try:
            return parse(text) if (text := self.text(key)) else None
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def error(self, key: str, cause: str) -> InputError:
        return self.locate(key).error(cause)


@dataclass(frozen=True)
class SlurmPart(Part):
    """It states nothing until it is translated with the others."""

    records: list[SlurmRecord] = field(default_factory=list)
    is_live: bool = False
    """It shows what is in use now, if only by listing nothing."""


def part_of_records(whole: SourceLocation, records: Iterable[SlurmRecord], is_live: bool) -> SlurmPart:
    return SlurmPart({}, lambda _: whole, records=list(records), is_live=is_live)


def on_line(location: SourceLocation) -> Locate:
    return lambda key: SourceLocation(location.file, location.line, (key,) if key else ())


def joined(records: list[SlurmRecord]) -> SlurmRecord:
    """All that is known of one thing."""
    if len(records) == 1:
        return records[0]
    ranked = sorted(records, key=lambda record: record.authority)
    sources, best = {key: record for record in ranked for key in record.values}, ranked[-1]
    values = {key: record.values[key] for key, record in sources.items()}
    shares = next((record.shares for record in reversed(ranked) if record.shares), ())
    return SlurmRecord(
        best.kind, best.name, values, lambda key: sources.get(key, best).locate(key), best.authority, shares
    )
