"""A score, beside greedy's and the bound where those are known."""

from rich.table import Table

from closeknit.models import Bounds, Score
from closeknit.models.words import number
from closeknit.report.terminal.screen import add_row, table

_ROWS = {
    "gangs": "gangs started",
    "gpus": "GPUs started",
    "work": "work",
    "preempted_gpus": "GPUs preempted",
    "moved_gpus": "GPUs moved",
    "broken_preferences": "preferences broken",
    "hops": "hops",
    "excess_hops": "excess hops",
    "locality": "locality points",
    "locality_loss": "locality lost",
}
CEILINGS = {"gpus", "work"}
_ALWAYS = {"gangs", "gpus", "hops", "excess_hops"}


def score_table(score: Score, greedy: Score | None = None, bounds: Bounds | None = None) -> Table:
    scores = {"plan": score} | ({"greedy": greedy} if greedy else {})
    proven = {name: bound for name, bound in bounds or () if bound is not None and name in _ROWS}
    headers = [*scores, *(["bound"] if proven else [])]
    made = table("", *headers, numbers=headers)
    for name, label in rows(score, greedy).items():
        cells: list[str | float] = [getattr(one, name) for one in scores.values()]
        if name in proven:
            cells.append(f"at {'most' if name in CEILINGS else 'least'} {number(proven[name])}")
        add_row(made, label, *cells)
    return made


def rows(score: Score, greedy: Score | None) -> dict[str, str]:
    """The fields that are worth showing, with their labels."""
    scores = [score, greedy] if greedy else [score]
    return {name: label for name, label in _ROWS.items() if any(_says_something(one, name) for one in scores)}


def _says_something(score: Score, name: str) -> bool:
    return name in _ALWAYS or getattr(score, name) != (score.gpus if name == "work" else 0)
