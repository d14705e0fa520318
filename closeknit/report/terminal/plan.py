"""A plan for a person: what changes, who waits and why, and how good that is."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from closeknit.check import verify
from closeknit.models import Plan, Reservation, Round
from closeknit.models.words import counted, number
from closeknit.report.content import terms
from closeknit.report.content.locations import PodLocator
from closeknit.report.terminal import changes
from closeknit.report.terminal.node_table import NodeTable, named
from closeknit.report.terminal.queues import queues
from closeknit.report.terminal.scores import score_table
from closeknit.report.terminal.screen import add_row, gangs_and_gpus, gpus, heading, left_out, table
from closeknit.state.outcome import Outcome

_MOST_WAITS = 8
STATUSES = {
    "optimal": ("Optimal", "green", "no plan does better"),
    "feasible": ("Feasible", "cyan", "the best found, and not proven optimal"),
    "fallback": ("Fallback", "yellow", "this is greedy's, as no solver answered within the limit"),
}


def plan_view(round: Round, plan: Plan, seconds: float, everything: bool = False) -> Iterator[RenderableType]:
    """The score comes last, so that it is still on the screen when the command ends."""
    outcome = Outcome(round, plan)
    if plan.placements or plan.evictions:
        places = PodLocator(round)
        yield from changes.evictions(outcome, places, everything)
        yield from changes.placements(outcome, places, verify(round, plan).hops, everything)
    else:
        yield heading("Nothing starts" if plan.unplaced else "No gang is waiting")
        yield Text()
    if plan.unplaced:
        yield from _waits(outcome, everything)
    if reserved := [one for one in plan.reservations if one.nodes]:
        yield from _reservations(reserved, everything)
    yield from queues(plan.queues, round.queues, everything)
    word, colour, meaning = STATUSES[plan.status]
    yield Text.assemble(heading(f"{word} plan", colour), f" in {seconds:.2f} s: {meaning}")
    yield score_table(plan.score, plan.greedy, plan.bounds)
    yield from map(Text, open_step(plan))


def _waits(outcome: Outcome, everything: bool) -> Iterator[RenderableType]:
    needs = {one.gang: outcome.need(one.gang) for one in outcome.plan.unplaced}
    ordered = sorted(outcome.plan.unplaced, key=lambda one: -needs[one.gang])
    shown = ordered if everything else ordered[:_MOST_WAITS]
    yield heading(f"Waiting: {gangs_and_gpus(needs)}")
    rows = table("gang", "GPUs", "why", numbers=("GPUs",))
    for one in shown:
        add_row(rows, one.gang, gpus(needs[one.gang]), one.message or one.reason)
    yield rows
    yield from left_out(len(ordered) - len(shown))
    yield Text()


def _reservations(reserved: Sequence[Reservation], everything: bool) -> Iterator[RenderableType]:
    shown = reserved if everything else reserved[:_MOST_WAITS]
    nodes = {name for one in reserved for name in one.nodes}
    yield heading(f"Reserved: {counted(len(nodes), 'node')}")
    yield NodeTable(
        {"for": [one.gang for one in shown]}, {"nodes": [named(one.nodes) for one in shown]}, everything
    )
    yield from left_out(len(reserved) - len(shown))
    yield Text()


def _has_several_stages(plan: Plan) -> bool:
    """With one stage, the bounds in the table say it all."""
    staged = [
        term for term in (*plan.score.objectives, plan.bounds.open) if term and term.priority is not None
    ]
    return len({(term.within_quota, term.priority) for term in staged}) > 1


def open_step(plan: Plan) -> Iterator[str]:
    """How far the proof got, unless the bounds beside the score say it all."""
    open = plan.bounds.open
    if open is None or not _has_several_stages(plan):
        return
    at_step = (
        term for term in plan.score.objectives if term.model_copy(update={"value": open.value}) == open
    )
    value = number(next((term.value for term in at_step), 0))
    yield f"Proven best up to {terms.step(open)}: the plan has {value}, and any has {terms.bound(open)}"
