"""What a plan changes: the gangs that it evicts, mends, starts and grows."""

from collections.abc import Iterator, Mapping
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from closeknit.models import Eviction
from closeknit.models.words import counted
from closeknit.report.content.locations import PodLocator
from closeknit.report.terminal.node_table import NodeTable
from closeknit.report.terminal.screen import gangs_and_gpus, gpus, heading, left_out
from closeknit.state.outcome import Outcome

_MOST_STARTS = 12
_MOST_EVICTIONS = 8


def evictions(outcome: Outcome, places: PodLocator, everything: bool) -> Iterator[RenderableType]:
    """In the plan's order, which is the one to carry them out in."""
    ordered = outcome.plan.evictions
    if not ordered:
        return
    stopped = {one.gang: outcome.milli_gpus(one.gang, outcome.stopped(one)) for one in ordered}
    shown = ordered if everything else ordered[:_MOST_EVICTIONS]
    yield heading(f"Evicting: {gangs_and_gpus(stopped)}")
    yield NodeTable(
        {
            "gang": [one.gang for one in shown],
            "GPUs": [gpus(stopped[one.gang]) for one in shown],
            "action": [_action(outcome, one) for one in shown],
            "for": ["itself" if one.for_ == one.gang else one.for_ for one in shown],
        },
        {
            "from": [partial(places.nodes, outcome.stopped(one)) for one in shown],
            "to": [partial(places.nodes, one.pods if one.action == "move" else ()) for one in shown],
        },
        everything,
    )
    yield from left_out(len(ordered) - len(shown))
    yield Text()


def _action(outcome: Outcome, eviction: Eviction) -> str:
    if eviction.action == "preempt" and outcome.after(eviction.gang):
        return f"preempt {counted(len(eviction.pods), 'extra')}"
    return eviction.action


def placements(
    outcome: Outcome, places: PodLocator, hops: Mapping[str, int], everything: bool
) -> Iterator[RenderableType]:
    """GPUs and nodes are those of the new pods. Hops and domains are those of the whole gang."""
    groups: dict[str, dict[str, int]] = {"Mending": {}, "Starting": {}, "Growing": {}}
    for name, pods in outcome.placed.items():
        groups[_doing(outcome, name)][name] = outcome.milli_gpus(name, pods)
    for doing, new in groups.items():
        if not new:
            continue
        shown = sorted(new, key=lambda name: -new[name])[: None if everything else _MOST_STARTS]
        yield heading(f"{doing}: {gangs_and_gpus(new)}")
        yield NodeTable(
            {
                "gang": shown,
                "GPUs": [("" if doing == "Starting" else "+") + gpus(new[name]) for name in shown],
                "hops": [f"{hops[name]:,}" for name in shown],
                "within": [places.domains(outcome.after(name)) for name in shown],
            },
            {"nodes": [partial(places.nodes, outcome.placed[name]) for name in shown]},
            everything,
        )
        yield from left_out(len(new) - len(shown))
        yield Text()


def _doing(outcome: Outcome, name: str) -> str:
    if not outcome.gangs[name].placement:
        return "Starting"
    return "Mending" if outcome.lacking(name, outcome.held(name)) else "Growing"
