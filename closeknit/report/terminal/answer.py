"""A question's answer for a person: its summary, and then the particulars."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from closeknit.ask.answers import (
    CheapestDrain,
    Defragmentation,
    FewestMoves,
    FewestNodes,
    LargestGang,
    Move,
    QuestionResult,
    WorstFailures,
)
from closeknit.models import Pod, Round
from closeknit.models.words import number, some
from closeknit.report.content.locations import PodLocator
from closeknit.report.terminal.comparison import displaced_view
from closeknit.report.terminal.node_table import NodeTable, named
from closeknit.report.terminal.screen import add_row, heading, left_out, table

_MOST_MOVES = 16


def answer_view(answer: QuestionResult, round: Round, everything: bool = False) -> Iterator[RenderableType]:
    yield heading(answer.summary)
    for block in _particulars(answer, round, everything):
        yield from (Text(), *block)


def _particulars(
    answer: QuestionResult, round: Round, everything: bool
) -> Iterator[Iterable[RenderableType]]:
    match answer:
        case LargestGang(levels=fits):
            columns = {
                "within": [fit.level or "the cluster" for fit in fits],
                "pods": [number(fit.pods) for fit in fits],
                "GPUs": [number(fit.gpus) for fit in fits],
                "at most": [number(fit.bound) * (not answer.proven) for fit in fits],
                "in": [fit.domain or "" for fit in fits],
            }
            yield [
                NodeTable(columns, {"on": [named(p.node for p in fit.placement) for fit in fits]}, everything)
            ]
        case FewestMoves() | FewestNodes():
            if isinstance(answer, FewestMoves) and answer.moves:
                yield _moves(answer.moves, round, everything)
            if answer.placement:
                yield _place(answer.placement, everything)
        case Defragmentation():
            if answer.moves:
                yield _moves(answer.moves, round, everything)
            rows = table("whole and free", "now", "after", numbers=("now", "after"))
            for whole in answer.whole:
                add_row(rows, whole.unit, whole.before, whole.after)
            yield [rows]
        case WorstFailures(levels=failures) if failures:
            figures = ("nodes", "GPUs stopped", "GPUs down")
            rows = table("level", "worst", *figures, "gangs down", numbers=figures)
            for one in failures:
                down = number(one.down_gpus) + f" (worst: {number(one.bound)} at most)" * (
                    one.down_gpus < one.bound
                )
                gangs = some(one.down, len(one.down) if everything else 4)
                add_row(rows, one.level, one.domain, one.nodes, one.stopped_gpus, down, gangs)
            yield [rows]
        case CheapestDrain():
            yield [NodeTable({}, {"drain": [named(answer.nodes)]}, everything=True)]
            if answer.displaced:
                yield displaced_view(answer.displaced, everything)


def _moves(moves: Sequence[Move], round: Round, everything: bool) -> Iterator[RenderableType]:
    shown, places = moves if everything else moves[:_MOST_MOVES], PodLocator(round)
    yield NodeTable(
        {"move": [move.gang for move in shown], "GPUs": [number(move.gpus) for move in shown]},
        {"from": [named(move.from_) for move in shown], "to": [partial(places.nodes, m.pods) for m in shown]},
        everything,
    )
    yield from left_out(len(moves) - len(shown))


def _place(pods: Sequence[Pod], everything: bool) -> Iterator[RenderableType]:
    yield NodeTable({}, {"its place": [named(pod.node for pod in pods)]}, everything)
