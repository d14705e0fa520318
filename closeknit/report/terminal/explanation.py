"""An explanation for a person."""

import json
from collections.abc import Callable, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from closeknit.models.words import number, some
from closeknit.planning.explain.document import Explanation, Footing, Party, Setting
from closeknit.report.content import terms
from closeknit.report.content.locations import named
from closeknit.report.terminal.node_table import NodeTable
from closeknit.report.terminal.screen import Blocks, add_row, first, heading, printable, table

_MOST_OTHERS = 8
_FATES = {
    "blocked": ("waits", "yellow"),
    "lost": ("waits", "yellow"),
    "started": ("starts", "green"),
    "mended": ("is mended", "green"),
    "grown": ("grows", "green"),
    "moved": ("is moved", "cyan"),
    "preempted": ("is preempted", "red"),
    "unchanged": ("keeps running", "green"),
}
_AIMS = {"blocked": "give it a place, rivals aside", "lost": "place it"}
_PARTS = {
    "takesRoom": "takes the room",
    "wouldWait": "would wait",
    "preempted": "is preempted",
    "moved": "is moved",
}


def explanation_view(explanation: Explanation, everything: bool = False) -> Blocks:
    verb, colour = _FATES[explanation.fate]
    yield heading(f"{explanation.gang} {verb}", colour)
    yield from (Text(printable(line)) for line in (explanation.summary, *explanation.notes))
    if not explanation.proven and explanation.fate != "blocked":
        yield Text("Not proven: this compares the best plans found.", style="dim")
    if explanation.conflict:
        alone = "This is enough" if len(explanation.conflict) == 1 else "Together, these are enough"
        title = f"{alone} to keep it out" if explanation.proven else "No place was found under these"
        yield from _section(title, _conflict(explanation.conflict))
    if explanation.contest:
        plan, rival = explanation.contest.plan, explanation.contest.with_gang
        headers, row = ("the plan", "with it"), (terms.step(plan), plan.value, rival.value)
        yield from _section("The step that decides", table("", *headers, numbers=headers, rows=[row]))
    if explanation.others:
        shown, more = first(explanation.others, _MOST_OTHERS, everything)
        yield from _section("Other gangs", _others(shown, everything), *more)
    places = {
        "before": explanation.before,
        "in the plan": explanation.place,
        "with no rival": explanation.alone,
    }
    if known := {name: place for name, place in places.items() if place}:
        yield from _section("Its place", _places(known, everything))
    if explanation.remedies:
        changes = ((remedy.change, ", ".join(remedy.paths)) for remedy in explanation.remedies)
        rows = table("change", "where", rows=changes)
        rows.show_header = False
        yield from _section(f"Each of these would {_AIMS.get(explanation.fate, 'spare it')}", rows)


def _section(title: str, *body: RenderableType) -> list[RenderableType]:
    return [Text(), heading(title), *body]


def _conflict(settings: Sequence[Setting]) -> Table:
    rows = table("where", "value", "meaning")
    rows.columns[0].no_wrap = max(len(setting.path) for setting in settings) <= 40
    for setting in settings:
        value = setting.value
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        add_row(rows, setting.path, text.replace('"', ""), setting.meaning)
    return rows


def _others(parties: Sequence[Party], everything: bool) -> NodeTable:
    columns = {
        "gang": [party.gang for party in parties],
        "": [_PARTS[party.part] for party in parties],
        "GPUs": [number(party.gpus) for party in parties],
        "priority": [str(party.priority) for party in parties],
        "queue": [party.queue or "" for party in parties],
    }
    return NodeTable(columns, {"nodes": [named(party.nodes) for party in parties]}, everything)


def _domains(paths: Sequence[str]) -> str:
    """The row above has their parents, so the last step will do where it tells them apart."""
    names = [path.rpartition("/")[2] for path in paths]
    return some(names if len(set(names)) == len(names) else paths, 3)


def _places(places: dict[str, Footing], everything: bool) -> Table:
    rows = table("", *places)
    rows.columns[0].no_wrap = True

    def row(label: str, cell: Callable[[Footing], str | float]) -> None:
        add_row(rows, label, *map(cell, places.values()))

    row("GPUs", lambda place: place.gpus)
    for level in next(iter(places.values())).domains:
        add_row(rows, level, *(_domains(place.domains[level]) for place in places.values()))
    row("nodes", lambda place: named(place.nodes)(None if everything else 56 // len(places)))
    row("hops", lambda place: f"{place.hops:,} (floor {place.least_hops:,})")
    if any(place.best_locality for place in places.values()):
        row("locality", lambda at: "" if at.locality is None else f"{at.locality:,} of {at.best_locality:,}")
    if any(place.broken_preferences for place in places.values()):
        row("preferences broken", lambda place: place.broken_preferences)
    return rows
