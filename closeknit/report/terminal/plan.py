"""A plan for a person: what changes, who waits and why, and how good that is.

Unless all is asked for, it lists the first 8 evictions, the 12 largest gangs that are mended, started or
grown, the 8 largest that wait, and 16 queues. A section with nothing to say is left out, and so is a row of
the score that is zero. GPUs and nodes are those of the new pods, while `hops` and `within` are the whole
gang's. GPUs and NICs are named where a gang takes only some of a node's. In a round of several stages, a
last line names the first step that is not proven.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from rich.text import Text

from closeknit.models import Eviction, Plan, Reservation, Round
from closeknit.models.words import counted, duration, number
from closeknit.report.content.locations import PodLocator, named
from closeknit.report.content.terms import STATUSES, open_step
from closeknit.report.terminal.node_table import NodeTable
from closeknit.report.terminal.scores import queues, score_table
from closeknit.report.terminal.screen import Blocks, first, heading, section, table
from closeknit.state.outcome import Outcome

_MOST_STARTS, _MOST_EVICTIONS, _MOST_WAITS = 12, 8, 8


def plan_view(round: Round, plan: Plan, seconds: float, everything: bool = False) -> Blocks:
    """The score comes last, so that it is still on the screen when the command ends."""
    outcome = Outcome(round, plan)
    if plan.placements or plan.evictions:
        locator = PodLocator(round)
        if plan.evictions:
            yield from _evictions(outcome, locator, everything)
        yield from _placements(outcome, locator, everything)
    else:
        yield from section("Nothing starts" if plan.unplaced else "No gang is waiting")
    if plan.unplaced:
        yield from _waits(outcome, everything)
    if reserved := [one for one in plan.reservations if one.nodes or one.fallback]:
        yield from _reservations(reserved, everything)
    yield from queues(plan.queues, round.queues, everything)
    word, colour, meaning = STATUSES[plan.status]
    yield Text.assemble(heading(f"{word} plan", colour), f" in {seconds:.2f} s: {meaning}")
    yield score_table(plan.score, plan.greedy, plan.bounds)
    yield from map(Text, open_step(plan))


def _evictions(outcome: Outcome, locator: PodLocator, everything: bool) -> Blocks:
    """In the plan's order, which is the one to carry them out in."""
    stopped = {one.gang: outcome.milli_gpus(one.gang, outcome.stopped(one)) for one in outcome.plan.evictions}
    shown, more = first(outcome.plan.evictions, _MOST_EVICTIONS, everything)
    columns = {
        "gang": [one.gang for one in shown],
        "GPUs": [_gpus(stopped[one.gang]) for one in shown],
        "action": [_action(outcome, one) for one in shown],
        "for": ["itself" if one.for_ == one.gang else one.for_ for one in shown],
    }
    nodes = {
        "from": [partial(locator.nodes, outcome.stopped(one)) for one in shown],
        "to": [partial(locator.nodes, one.pods if one.action == "move" else ()) for one in shown],
    }
    yield from section(f"Evicting: {_totals(stopped)}", NodeTable(columns, nodes, everything), *more)


def _action(outcome: Outcome, eviction: Eviction) -> str:
    if eviction.action == "preempt" and outcome.after(eviction.gang):
        return f"preempt {counted(len(eviction.pods), 'extra')}"
    return eviction.action


def _placements(outcome: Outcome, locator: PodLocator, everything: bool) -> Blocks:
    """GPUs and nodes are those of the new pods. Hops and domains are those of the whole gang."""
    groups: dict[str, dict[str, int]] = {"Mending": {}, "Starting": {}, "Growing": {}}
    for name, pods in outcome.placed.items():
        groups[_doing(outcome, name)][name] = outcome.milli_gpus(name, pods)
    for doing, new in groups.items():
        if not new:
            continue
        shown, more = first(sorted(new, key=lambda name: -new[name]), _MOST_STARTS, everything)
        columns = {
            "gang": shown,
            "GPUs": [("" if doing == "Starting" else "+") + _gpus(new[name]) for name in shown],
            "hops": [f"{locator.hops(outcome.gangs[name], outcome.after(name)):,}" for name in shown],
            "within": [locator.domains(outcome.after(name)) for name in shown],
        }
        nodes = {"nodes": [partial(locator.nodes, outcome.placed[name]) for name in shown]}
        yield from section(f"{doing}: {_totals(new)}", NodeTable(columns, nodes, everything), *more)


def _doing(outcome: Outcome, name: str) -> str:
    if not outcome.gangs[name].placement:
        return "Starting"
    return "Mending" if outcome.lacking(name, outcome.held(name)) else "Growing"


def _waits(outcome: Outcome, everything: bool) -> Blocks:
    needs = {one.gang: outcome.need(one.gang) for one in outcome.plan.unplaced}
    largest_first = sorted(outcome.plan.unplaced, key=lambda one: -needs[one.gang])
    shown, more = first(largest_first, _MOST_WAITS, everything)
    rows = ((one.gang, _gpus(needs[one.gang]), one.message or one.reason) for one in shown)
    made = table("gang", "GPUs", "why", numbers=("GPUs",), rows=rows)
    yield from section(f"Waiting: {_totals(needs)}", made, *more)


def _reservations(reserved: Sequence[Reservation], everything: bool) -> Blocks:
    shown, more = first(reserved, _MOST_WAITS, everything)
    count = len({name for one in reserved for name in one.nodes or one.fallback})
    gangs, nodes = (
        {"for": [one.gang for one in shown]},
        {"nodes": [named(one.nodes or one.fallback) for one in shown]},
    )
    if any(one.starts_in for one in shown):
        gangs["starts in"] = [duration(one.starts_in) if one.starts_in else "" for one in shown]
    yield from section(f"Reserved: {counted(count, 'node')}", NodeTable(gangs, nodes, everything), *more)


def _gpus(thousandths: int) -> str:
    return number(thousandths / 1000)


def _totals(thousandths: Mapping[str, int]) -> str:
    return f"{counted(len(thousandths), 'gang')}, {counted(sum(thousandths.values()) / 1000, 'GPU')}"
