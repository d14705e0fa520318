"""When nodes were out of service: a table of outages, or InfiniteHBD's list of events."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

from closeknit.adapters.core import files, syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import Decoded, Text
from closeknit.adapters.traces import cells, times
from closeknit.adapters.traces.table import Table, candidates, nearest_header
from closeknit.models import Round
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.trace import MAX_OUTAGES, Outage
from closeknit.models.words import counted, some

_FORMATS = (("node", "start", "end"), ("node", "start", "duration"))
_UNKNOWN = "is not a list of faults. It needs the header node,start,end, or InfiniteHBD's events."
_DAY = 86_400


def read_faults(path: str | Path, cluster: Round, first_date: float | None = None) -> list[Outage]:
    return faults_from(decode(*files.load(path)), cluster, first_date)


def faults_from(text: Text, cluster: Round, first_date: float | None) -> list[Outage]:
    """In order of start. Dates count from `first_date`, or else from the first of them."""
    is_list = text.content.lstrip().startswith("[")
    outages = list(islice(_of_events(text) if is_list else _of_table(text), MAX_OUTAGES + 1))
    if not outages or len(outages) > MAX_OUTAGES:
        cause = f"has more than the limit of {MAX_OUTAGES:,} faults" if outages else "has no faults"
        raise text.at().error(cause, "pastLimit")
    outages.sort(key=lambda one: one.start)
    if outages[-1].start > MAX_SECONDS:
        zero = outages[0].start if first_date is None else first_date
        outages = [
            Outage(one.node, max(0, one.start - zero), one.end - zero) for one in outages if one.end > zero
        ]
    return _on_its_nodes(outages, cluster, text)


def _of_table(text: Text) -> Iterator[Outage]:
    tables = list(candidates(text))
    table = next((table for columns in _FORMATS for table in tables if table.has(*columns)), None)
    if table is None:
        raise nearest_header(tables, _FORMATS) or text.at(1).error(_UNKNOWN)
    return _rows(table)


def _rows(table: Table) -> Iterator[Outage]:
    """A node with no end never returns."""
    for row in table.rows():
        node, start = row.required("node", cells.word), row.required("start", times.arrival)
        end, lasted = row.optional("end", times.arrival), row.optional("duration", times.duration)
        if end is not None and end < start:
            raise row.location("end").error("is before the start")
        yield Outage(node, start, end if end is not None else math.inf if lasted is None else start + lasted)


def _of_events(text: Text) -> Iterator[Outage]:
    """Faults of one node may overlap. It is out until all have ended, so any end serves for any start."""
    events = [_event(one.at(at)) for one in syntax.documents(text) for at in range(_length(one))]
    began = defaultdict[str, list[float]](list)
    for time, ends, node in sorted(events):
        if not ends:
            began[node].append(time)
        else:
            yield Outage(node, began[node].pop() if began[node] else 0, time)
    yield from (Outage(node, start, math.inf) for node, starts in began.items() for start in starts)


def _length(document: Decoded) -> int:
    if not isinstance(document.value, list):
        raise document.locate(()).error(_UNKNOWN)
    return len(document.value)


def _event(entry: Decoded) -> tuple[float, bool, str]:
    stated = entry.value if isinstance(entry.value, dict) else {}
    node, days, sort = (stated.get(field) for field in ("node_id", "event_time", "event_type"))
    if not isinstance(node, str | int) or node == "":
        raise entry.locate(()).error("needs a node_id")
    if isinstance(days, bool) or not isinstance(days, int | float) or not 0 <= days * _DAY <= MAX_SECONDS:
        raise entry.locate(()).error("needs an event_time: a number of days, from 0 to ten years")
    if sort not in ("fault_start", "fault_end"):
        raise entry.locate(()).error("needs an event_type: fault_start or fault_end")
    return days * _DAY, sort == "fault_end", str(node)


def _on_its_nodes(outages: list[Outage], cluster: Round, text: Text) -> list[Outage]:
    """A trace of another cluster is dealt out at random, each of its nodes to one of these."""
    named = list(dict.fromkeys(one.node for one in outages))
    own = {node.name: node.name for node in cluster.nodes}
    if named and own.keys().isdisjoint(named):
        rng = Random(f"faults/{cluster.options.seed}")
        with_gpus = [node.name for node in cluster.nodes if (has := cluster.machine_of(node)) and has.gpus]
        own = dict(zip(rng.sample(named, len(named)), rng.sample(with_gpus, len(with_gpus)), strict=False))
        dealt = f"{len(own):,} of its {counted(len(named), 'node')}"
        text.at().warn(f"names no node of the cluster, so the faults of {dealt} are dealt out by the seed")
    elif strangers := [name for name in named if name not in own]:
        text.at().warn(f"the faults of nodes that the cluster lacks are left out: {some(strangers)}")
    return [replace(one, node=own[one.node]) for one in outages if one.node in own]
