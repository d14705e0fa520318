"""All that time-sharing remembers. It is kept in the binder's journal. Times are in seconds since 1970."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from closeknit.models import InputError
from closeknit.models.errors import spell
from closeknit.policies.rounds.history import UsageHistory


@dataclass
class Tenant:
    """A gang that is time-shared. It outlasts the gang's pods, which are new in each lease."""

    owners: dict[str, bool]
    """Its pods' controllers by uid, and whether we watch each. A gang with others is another job."""
    arrival: float
    fits: list[str] = field(default_factory=list)
    """The types on which it could run if they were empty."""
    measured: dict[str, float] = field(default_factory=dict)
    """Steps a second, by type."""
    steps_done: int = 0
    counted: tuple[str, int] = ("", 0)
    """The pod whose report was last counted, and its steps."""
    received: dict[str, float] = field(default_factory=dict)
    """Seconds, by type, up to `charged`."""
    holds: str | None = None
    """The type that it is bound to."""
    charged: float = 0
    turn: str | None = None
    """The type that it is to run on in this round."""
    nodes: list[str] = field(default_factory=list)
    """Those that were planned for its turn."""
    passed_over: list[str] = field(default_factory=list)
    """The types on which no place was found for it in this round."""
    pods: dict[str, float] = field(default_factory=dict)
    """Its bound pods until they have ended, by uid, each with the time when it was made."""
    ending: list[str] = field(default_factory=list)
    """Those of them whose lease is over."""
    finishing: bool = False
    """One of its pods has succeeded in this round."""
    awaited_until: float = 0
    """Its pods were evicted, and till then it counts as there without any."""
    left_at: float | None = None


@dataclass
class TimeShareState:
    version: Literal[1] = 1
    policy: str = ""
    round_began: float = 0
    round_ends: float = 0
    gpus: dict[str, int] = field(default_factory=dict)
    """Those that are shared, by type."""
    tenants: dict[str, Tenant] = field(default_factory=dict)
    books: UsageHistory = field(default_factory=UsageHistory)


_ADAPTER = TypeAdapter(TimeShareState)


def stored(state: TimeShareState) -> dict[str, Any]:
    return dict(_ADAPTER.dump_python(state, mode="json"))


def restored(fields: dict[str, Any]) -> TimeShareState:
    try:
        state = _ADAPTER.validate_python(fields)
        strays = state.books.jobs.keys() - state.tenants.keys()
        flaw = state.books.fault() or (strays and "it has a stray job")
    except ValidationError as error:
        flaw = f"{spell(error.errors()[0]['loc'])}: {error.errors()[0]['msg']}"
    if flaw:
        cause = f"cannot be read ({flaw}). Run the closeknit that wrote it, or remove the journal."
        raise InputError(cause, ("sharing",), "the binder's journal")
    return state
