"""The lists of nodes that are published with traces, each as part of a round."""

from collections.abc import Callable
from itertools import product
from typing import Any

from closeknit.adapters.core.source import Part, SourceLocation, Text
from closeknit.adapters.core.syntax import looks_structured
from closeknit.adapters.traces import cells
from closeknit.adapters.traces.table import Table, TableRow, candidates, nearest_header
from closeknit.models.errors import Place

Node = dict[str, Any]


def _alibaba_2023(row: TableRow) -> Node:
    cpu, memory = row.required("cpu_milli", cells.count), row.required("memory_mib", cells.count)
    return {
        "name": row.required("sn", cells.word),
        "resources": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"},
        "gpus": {"count": row.required("gpu", cells.count), "model": row.text("model") or None},
    }


def _alibaba_2026(row: TableRow) -> Node:
    count = row.required("gpu_capacity_num", cells.count)
    return {
        "name": row.required("node_name", cells.word),
        "resources": {"cpu": row.required("cpu_num", cells.count)},
        "gpus": {"count": count, "model": row.text("gpu_model") or None},
    }


def _philly(row: TableRow) -> Node:
    count = row.required("number of GPUs", cells.count)
    return {
        "name": row.required("machineId", cells.word),
        "gpus": {"count": count, "memory": row.optional("single GPU mem", cells.size)},
    }


def _lingjun(row: TableRow) -> Node:
    """A fabric: it says nothing of the machines."""
    switches = {"core": "DSW", "spine": "PSW", "leaf": "ASW"}
    return {
        "name": row.required("ip", cells.word),
        "topology": {at: row.required(switches[at], cells.word) for at in switches},
    }


_FORMATS: dict[tuple[str, ...], Callable[[TableRow], Node]] = {
    ("sn", "cpu_milli", "memory_mib", "gpu"): _alibaba_2023,
    ("node_name", "gpu_capacity_num", "cpu_num"): _alibaba_2026,
    ("machineId", "number of GPUs"): _philly,
    ("ip", "DSW", "PSW", "ASW"): _lingjun,
}


def recognises(text: Text) -> bool:
    """Also a list that lacks a column, so that the error can name it."""
    tables = list(candidates(text))
    if any(table.has(*columns) for table in tables for columns in _FORMATS):
        return True
    return not looks_structured(text) and nearest_header(tables, _FORMATS) is not None


def read(texts: list[Text]) -> list[Part]:
    return [_part(*_found(text)) for text in texts]


def _found(text: Text) -> tuple[Table, Callable[[TableRow], Node]]:
    tables = list(candidates(text))
    for table, (columns, node_of) in product(tables, _FORMATS.items()):
        if table.has(*columns):
            return table, node_of
    raise nearest_header(tables, _FORMATS) or text.at().error("is not a list of nodes")


def _part(table: Table, node_of: Callable[[TableRow], Node]) -> Part:
    rows = list(table.rows())
    if not rows:
        raise table.header.error("has no nodes")

    def locate(place: Place) -> SourceLocation:
        return rows[int(place[1])].location() if len(place) > 1 and place[0] == "nodes" else table.header

    nodes = list(map(node_of, rows))
    if levels := list(nodes[0].get("topology", ())):
        return Part({"levels": levels, "nodes": nodes}, locate, is_fabric=True)
    return Part({"nodes": nodes}, locate)
