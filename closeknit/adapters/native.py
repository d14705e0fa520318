"""Our own format, which needs no translation."""

from closeknit.adapters.core.source import Decoded, Part
from closeknit.models import Plan


def recognises(document: Decoded) -> bool:
    return isinstance(document.value, dict)


def read(documents: list[Decoded]) -> list[Part]:
    for document in documents:
        if "placements" in document.value and not document.value.keys() & {"nodes", "gangs"}:
            raise document.locate(()).error("is a plan, where a round is expected")
    return [Part(document.value, document.locate) for document in documents]


def read_plan(documents: list[Decoded]) -> Plan:
    first, *others = documents
    if not recognises(first):
        raise first.locate(()).error("is not a plan, as `closeknit solve -o json` or `-o yaml` writes one")
    if "placements" not in first.value and first.value.keys() & {"nodes", "gangs"}:
        raise first.locate(()).error("is a round, where a plan is expected")
    if others:
        raise others[0].locate(()).error("a plan is one document, and a second begins here")
    return first.parse(Plan)
