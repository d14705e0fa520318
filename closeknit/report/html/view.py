"""What the scripts draw. It is no stored format: it always travels with the scripts that read it.

Scenarios are mostly alike, so nodes, machines and gangs are listed once, and referred to by position.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Entry = TypeVar("Entry", bound=Hashable)


class Listing(dict[Entry, int]):
    """Gives equal entries one position."""

    def __missing__(self, entry: Entry) -> int:
        return self.setdefault(entry, len(self))


@dataclass(frozen=True, slots=True)
class DeviceView:
    name: str
    about: str
    numa: str | None
    pcie: str | None


@dataclass(frozen=True, slots=True)
class MachineView:
    devices: tuple[DeviceView, ...]
    """Its GPUs, then its NICs, then the rest."""
    gpus: int
    nics: int
    islands: tuple[tuple[int, ...], ...]


@dataclass(frozen=True, slots=True)
class NodeView:
    name: str
    path: tuple[str, ...]
    """Its domains, widest first, as far as it has them."""
    machine: int
    facts: tuple[int, ...]


PodView = tuple[int, int, int, tuple[int, ...]]
"""Its role, its index, its node, and its devices among those of the node's machine."""


@dataclass(frozen=True, slots=True)
class RoleView:
    name: str
    replicas: int
    gpus: float


@dataclass(frozen=True, slots=True)
class PlacementView:
    """Where a gang is at one time."""

    pods: tuple[PodView, ...]
    gpus: float
    hops: int
    excess: int


GangState = Literal["runs", "starts", "grows", "mended", "waits", "moves", "shrinks", "stalls", "stops"]


@dataclass(frozen=True, slots=True)
class GangView:
    name: str
    state: GangState
    queue: str | None
    roles: tuple[RoleView, ...]
    facts: tuple[int, ...]
    before: PlacementView | None
    after: PlacementView | None
    """Left out for a gang that just runs on."""


@dataclass(frozen=True, slots=True)
class WaitView:
    gang: int
    gpus: float
    why: int
    outlook: str
    """Its reserved nodes and its expected start, if it has any."""


@dataclass(frozen=True, slots=True)
class DisplacedView:
    gang: int
    gpus: float
    cause: str
    helps: int | None
    """The gang that it is evicted for."""
    source: str
    target: str


@dataclass(frozen=True, slots=True)
class ScoreRow:
    label: str
    plan: float
    greedy: float | None
    bound: float | None
    ceiling: bool
    """The bound is an upper one."""
    charted: bool


@dataclass(frozen=True, slots=True)
class SummaryView:
    headline: str
    status: str
    meaning: str
    scores: tuple[ScoreRow, ...]
    warnings: tuple[str, ...]
    aside: str = ""


@dataclass(frozen=True, slots=True)
class QueueRow:
    name: str
    depth: int
    held: float
    share: float
    demand: float
    quota: float | None


@dataclass(frozen=True, slots=True)
class CaseView:
    """One round with its plan."""

    name: str
    answer: SummaryView
    levels: tuple[str, ...]
    nodes: tuple[int, ...]
    closed: tuple[tuple[int, str], ...]
    """The nodes that take no new pods, and why."""
    reserved: tuple[tuple[int, int], ...]
    """Nodes, each with the gang that it is held for."""
    gangs: tuple[int, ...]
    waits: tuple[WaitView, ...]
    displaced: tuple[DisplacedView, ...]
    queues: tuple[QueueRow, ...]
    versus: tuple[tuple[str, tuple[int, ...]], ...]
    """Gangs that fare otherwise than today, under a label."""
    changes: tuple[str, ...] = ()
    """What its scenario changes."""


@dataclass(frozen=True, slots=True)
class FigureColumn:
    label: str
    better: int
    """The sign of a change for the better, or 0."""
    values: tuple[float, ...]
    """One for each case."""


@dataclass(frozen=True, slots=True)
class ComparisonView:
    headline: str
    note: str
    columns: tuple[FigureColumn, ...]


@dataclass(frozen=True, slots=True)
class ReportView:
    cases: tuple[CaseView, ...]
    comparison: ComparisonView | None
    machines: tuple[MachineView, ...]
    nodes: tuple[NodeView, ...]
    gangs: tuple[GangView, ...]
    facts: tuple[tuple[str, str], ...]
    """Each a label and its text."""
    reasons: tuple[str, ...]


class Listings:
    """What the cases of one view share."""

    def __init__(self) -> None:
        self.machines = Listing[MachineView]()
        self.nodes = Listing[NodeView]()
        self.gangs = Listing[GangView]()
        self.facts = Listing[tuple[str, str]]()
        self.reasons = Listing[str]()

    def view(self, cases: Sequence[CaseView], comparison: ComparisonView | None) -> ReportView:
        shared = tuple(self.machines), tuple(self.nodes), tuple(self.gangs)
        return ReportView(tuple(cases), comparison, *shared, tuple(self.facts), tuple(self.reasons))
