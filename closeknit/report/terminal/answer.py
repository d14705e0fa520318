"""A question's answer for a person: its summary, and then the particulars."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from closeknit.ask import answers
from closeknit.ask.answers import Move, QuestionResult
from closeknit.models import Round
from closeknit.models.words import number, some
from closeknit.report.content.locations import NodeList, PodLocator, named
from closeknit.report.terminal.comparison import displaced_view
from closeknit.report.terminal.node_table import NodeTable
from closeknit.report.terminal.screen import Blocks, add_row, first, heading, table

_MOST_MOVES = 16
_Paragraph = Iterable[RenderableType]


def answer_view(answer: QuestionResult, round: Round, everything: bool = False) -> Blocks:
    yield heading(answer.summary)
    for block in _particulars(answer, round, everything):
        yield from (Text(), *block)


def _particulars(answer: QuestionResult, round: Round, everything: bool) -> Iterator[_Paragraph]:
    match answer:
        case answers.LargestGang(levels=fits):
            columns = {
                "within": [fit.level or "the cluster" for fit in fits],
                "pods": [number(fit.pods) for fit in fits],
                "GPUs": [number(fit.gpus) for fit in fits],
                "at most": [number(fit.bound) * (not answer.proven) for fit in fits],
                "in": [fit.domain or "" for fit in fits],
            }
            nodes = {"on": [named(pod.node for pod in fit.placement) for fit in fits]}
            yield [NodeTable(columns, nodes, everything)]
        case answers.FewestMoves() | answers.FewestNodes():
            if isinstance(answer, answers.FewestMoves) and answer.moves:
                yield _moves(answer.moves, round, everything)
            if answer.placement:
                yield [NodeTable({}, {"its place": [named(p.node for p in answer.placement)]}, everything)]
        case answers.Defragmentation():
            if answer.moves:
                yield _moves(answer.moves, round, everything)
            counts = ((whole.unit, whole.before, whole.after) for whole in answer.whole)
            yield [table("whole and free", "now", "after", numbers=("now", "after"), rows=counts)]
        case answers.WorstFailures(levels=failures) if failures:
            figures = ("nodes", "GPUs stopped", "GPUs down")
            rows = table("level", "worst", *figures, "gangs down", numbers=figures)
            for one in failures:
                bound = f" (worst: {number(one.bound)} at most)" if one.down_gpus < one.bound else ""
                down = number(one.down_gpus) + bound
                gangs = some(one.down, len(one.down) if everything else 4)
                add_row(rows, one.level, one.domain, one.nodes, one.stopped_gpus, down, gangs)
            yield [rows]
        case answers.CheapestDrain():
            yield [NodeTable({}, {"drain": [named(answer.nodes)]}, everything=True)]
            if answer.displaced:
                yield displaced_view(answer.displaced, everything)


def _moves(moves: Sequence[Move], round: Round, everything: bool) -> Blocks:
    shown, more = first(moves, _MOST_MOVES, everything)
    locator = PodLocator(round)
    columns = {"move": [move.gang for move in shown], "GPUs": [number(move.gpus) for move in shown]}
    nodes: dict[str, list[NodeList]] = {
        "from": [named(move.from_) for move in shown],
        "to": [partial(locator.nodes, move.pods) for move in shown],
    }
    yield NodeTable(columns, nodes, everything)
    yield from more
