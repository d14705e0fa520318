"""The answers about the cluster as it is, as briefs."""

from collections.abc import Iterable, Iterator, Sequence

from closeknit.ask import answers
from closeknit.ask.answers import Move, QuestionResult
from closeknit.models import Pod
from closeknit.models.words import number, some
from closeknit.report.content.brief import Brief, BriefTable
from closeknit.report.content.locations import named

_WIDTH = 60
_ASSUMED = (
    "This is about the cluster as it is, before any plan: other waiting gangs take no room.",
    "Nothing is preempted, and a gang is taken at its minimum.",
)


def brief(answer: QuestionResult) -> Brief:
    headline, _, lead = answer.summary.partition(". ")
    tables = [table for table in _tables(answer) if table.rows]
    return Brief("", f"{headline.removesuffix('.')}.", lead, (), tables, _ASSUMED)


def _tables(answer: QuestionResult) -> Iterator[BriefTable]:
    rows: Sequence[Sequence[str]]
    match answer:
        case answers.LargestGang(levels=fits):
            rows = [
                (fit.level or "the cluster", number(fit.pods), number(fit.gpus), _places(fit.placement))
                for fit in fits
            ]
            yield BriefTable("What fits", ("within", "#pods", "#GPUs", "on"), rows)
        case answers.FewestMoves() | answers.FewestNodes():
            yield _moves(answer.moves if isinstance(answer, answers.FewestMoves) else ())
            yield BriefTable("Its place", ("nodes",), [(_places(answer.placement),)] * bool(answer.placement))
        case answers.Defragmentation():
            yield _moves(answer.moves)
            rows = [(whole.unit, number(whole.before), number(whole.after)) for whole in answer.whole]
            yield BriefTable("Whole and free", ("unit", "#now", "#after"), rows)
        case answers.WorstFailures(levels=failures):
            rows = [
                (one.level, one.domain, number(one.stopped_gpus), number(one.down_gpus), some(one.down))
                for one in failures
            ]
            columns = ("level", "worst", "#GPUs stopped", "#GPUs down", "gangs down")
            yield BriefTable("The worst at each level", columns, rows)
        case answers.CheapestDrain():
            yield BriefTable("To drain", ("nodes",), [(named(answer.nodes)(None),)])
            rows = [
                (one.gang, number(one.gpus), one.cause, one.fate, _nodes(one.to)) for one in answer.displaced
            ]
            yield BriefTable("Gangs that lose pods", ("gang", "#GPUs", "by", "is", "to"), rows)


def _moves(moves: Sequence[Move]) -> BriefTable:
    rows = [(move.gang, number(move.gpus), _nodes(move.from_), _places(move.pods)) for move in moves]
    return BriefTable("Moves", ("gang", "#GPUs", "from", "to"), rows)


def _places(pods: Iterable[Pod]) -> str:
    return _nodes(pod.node for pod in pods)


def _nodes(names: Iterable[str]) -> str:
    return named(names)(_WIDTH)
