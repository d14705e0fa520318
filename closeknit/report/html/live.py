"""The binder's own pages: the live map, and in shadow mode its report. They only read."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Lock

import orjson

from closeknit.binder.board.board import Board
from closeknit.binder.board.overview import Overview
from closeknit.binder.shadow.fairness import has_gpus
from closeknit.binder.shadow.record import ShadowReport
from closeknit.kube.client.events import timestamp
from closeknit.kube.health import HttpAnswer
from closeknit.models import Gang, Plan, Role, Unplaced
from closeknit.models.words import counted, number, roughly
from closeknit.report.content.locations import named
from closeknit.report.content.text_table import TextTable
from closeknit.report.html.report import STYLES, view_of_plan
from closeknit.report.html.shadow import shadow_page
from closeknit.report.html.shell import document
from closeknit.report.html.view import ReportView

_HTML = "text/html; charset=utf-8"
_NODE_LIST_WIDTH = 40
_ANY_GANG = "any gang that loses a node"
_REST = 10
"""The map is not drawn again for so many times as long as that took, since the passes need the same core."""


@dataclass(frozen=True)
class LiveView:
    headline: str
    lines: tuple[str, ...]
    has_shadow_report: bool = False
    map: ReportView | None = None
    waiting: TextTable | None = None
    tables: tuple[TextTable, ...] = ()


class LivePages:
    def __init__(self, board: Board, is_dry: bool, shadow: Callable[[], ShadowReport] | None) -> None:
        self._board, self._is_dry, self._shadow = board, is_dry, shadow
        self._drawing = Lock()
        self._drawn: tuple[Overview, ReportView] | None = None
        self._rests_until = 0.0

    def answer(self, path: str) -> HttpAnswer | None:
        if path == "/":
            styles = (*STYLES, "text-tables.css", "live.css")
            return 200, _HTML, document("Live map", styles, "live.js", None, served=True).encode()
        if path == "/live.json":
            return 200, "application/json", orjson.dumps(self.view(time.time()))
        if path == "/shadow" and self._shadow:
            return 200, _HTML, shadow_page(self._shadow()).encode()
        return None

    def view(self, now: float) -> LiveView:
        if (latest := self._board.overview) is None:
            return _without_a_cluster(self._board.leader)
        overview, drawn = self._draw(latest)
        gpus, waiting = overview.gpus, len(overview.waiting)
        waits = (
            f"{counted(waiting, 'gang')} {'waits' if waiting == 1 else 'wait'}" if waiting else "nobody waits"
        )
        headline = f"{gpus['used']:,} of {counted(sum(gpus.values()), 'GPU')} are in use, and {waits}"
        idle = "Of the free ones, {held:,} are held, {reserved:,} reserved and {free:,} open".format(**gpus)
        lines = [f"{idle}. Out of service: {gpus['out_of_service']:,}. As of {timestamp(overview.at)}."]
        lines += [
            "closeknit only watches. Reasons, reservations and decisions are what it would do."
        ] * self._is_dry
        tables = _reserved(overview, now), self._decisions(now), _queues(overview)
        return LiveView(headline, tuple(lines), bool(self._shadow), drawn, _waiting(overview, now), tables)

    def _draw(self, latest: Overview) -> tuple[Overview, ReportView]:
        with self._drawing:
            began = time.monotonic()
            if self._drawn is None or (self._drawn[0] is not latest and began >= self._rests_until):
                self._drawn = latest, _map_of(latest)
                self._rests_until = began + _REST * (time.monotonic() - began)
            return self._drawn

    def _decisions(self, now: float) -> TextTable:
        would = "would " * self._is_dry
        rows = [
            (one.gang, f"{roughly(max(0, now - one.at))} ago", f"{would}{one.action}", one.detail)
            for one in self._board.decisions()
        ]
        return TextTable(
            "Last decisions", ("gang", "when", "what", "detail"), rows, "None since this binder began."
        )


def _without_a_cluster(leader: str) -> LiveView:
    if not leader:
        return LiveView("This binder has not seen the cluster yet", ())
    return LiveView("This binder stands by", (f"The map is on the leader, {leader.partition('_')[0]}.",))


def _map_of(overview: Overview) -> ReportView:
    """The cluster under a plan that changes nothing. Running pods without GPUs would only crowd it."""
    round, waiting = overview.round, {one.gang for one in overview.waiting}
    # A node may be kept for a gang that has no pods just now.
    kept = {one.gang or _ANY_GANG: one for one in overview.kept}
    gangs = {name: Gang(name=name, roles=(Role(name="main"),), hold="it has no pods") for name in kept}
    for gang in round.gangs:
        if gang.name in waiting or gang.name in kept or (gang.placement and has_gpus(gang)):
            gangs[gang.name] = (
                gang.replace(waited=0) if gang.waited else gang
            )  # or no two maps would be equal
    unplaced = tuple(Unplaced(gang=one.gang, message=one.message) for one in overview.waiting)
    unplaced += tuple(
        Unplaced(gang=name, message=f"some nodes are {one.how}")
        for name, one in kept.items()
        if not gangs[name].placement and name not in waiting
    )
    shown = round.replace(gangs=tuple(gangs.values()), held_room=(), reservations=(), restarts=())
    view = view_of_plan(shown, Plan(placements=(), unplaced=unplaced))
    node_at = {one.name: at for at, one in enumerate(view.nodes)}
    gang_at = {one.name: at for at, one in enumerate(view.gangs)}
    reserved = {
        node_at[node]: gang_at[one.gang or _ANY_GANG]
        for one in reversed(overview.kept)
        for node in one.nodes
        if node in node_at
    }
    return replace(view, cases=(replace(view.cases[0], reserved=tuple(reserved.items())),))


def _start(at: float | None, now: float) -> str:
    return "" if at is None else f"in {roughly(at - now)}" if at > now else "due"


def _waiting(overview: Overview, now: float) -> TextTable:
    """Gangs come before single pods."""
    waiting = sorted(overview.waiting, key=lambda one: len(overview.origins[one.gang].pods) == 1)
    rows = [
        (
            one.gang,
            number(one.gpus),
            roughly(max(0, now - one.since)),
            _start(one.starts_at, now),
            one.message,
        )
        for one in waiting
    ]
    return TextTable("Waiting", ("gang", "#GPUs", "#waited", "#starts", "why"), rows)


def _reserved(overview: Overview, now: float) -> TextTable:
    rows = []
    for one in overview.kept:
        start = _start(overview.expected_starts.get(one.gang or ""), now)
        rows.append((one.gang or _ANY_GANG, one.how, named(one.nodes)(_NODE_LIST_WIDTH), start))
    return TextTable("Held and reserved", ("gang", "how", "nodes", "#starts"), rows, "Nothing is.")


def _queues(overview: Overview) -> TextTable:
    rows = [
        (one.queue, *("" if n is None else number(round(n, 1)) for n in amounts))
        for one in overview.queues
        for amounts in [(one.held, one.demand, one.fair_share, one.quota)]
    ]
    return TextTable("Queues", ("queue", "#GPUs used", "#demand", "#fair share", "#quota"), rows)
