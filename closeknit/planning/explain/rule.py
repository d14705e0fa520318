"""Something stated in a round that may keep a gang out, and how to solve without it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from closeknit.models import NODE, Round
from closeknit.planning.explain.document import Setting
from closeknit.planning.explain.isolation import IsolatedRound

Edit = Callable[[IsolatedRound], IsolatedRound]
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class RelaxableRule:
    path: str
    value: Any
    meaning: str
    drop: Edit
    """Works whichever other rules were dropped before it."""
    dropping: str | None = None
    """The same in words, if it is something that a person could do."""
    milder: Sequence[tuple[str, Edit]] = ()
    """Changes short of dropping it, the smallest first."""

    @property
    def setting(self) -> Setting:
        value = self.value
        if isinstance(value, BaseModel):
            value = value.model_dump(mode="json", exclude_defaults=True)
        return Setting(path=self.path, value=value, meaning=self.meaning)


def gang_with(**fields: Any) -> Edit:
    return lambda isolated: isolated.with_gang(**fields)


def others(items: Iterable[Item], dropped: Item) -> tuple[Item, ...]:
    """By value, because positions shift as rules are dropped."""
    return tuple(item for item in items if item is not dropped)


def wider(round: Round, level: str, to: Callable[[str], Edit], what: str) -> list[tuple[str, Edit]]:
    """The same rule at each wider level of its tree."""
    tree = round.side_levels if level in round.side_levels else (*round.levels, NODE)
    return [
        (f"keep {what} in one {above}, not one {level}", to(above))
        for above in tree[: tree.index(level)][::-1]
    ]
