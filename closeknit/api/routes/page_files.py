"""For the page: what some dropped files are, so that it need not read any format itself."""

from typing import Any, Literal

from closeknit.adapters.core import syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.read import parts_from
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import Endpoint, document
from closeknit.api.routes.whatif import check_size
from closeknit.api.settings import MAX_EXPANSION
from closeknit.models import InputError, expansion
from closeknit.models.document import Document
from closeknit.planning.whatif.reading import holds_scenarios, levels_of, scenarios_from


class SortQuery(Document):
    nodes: bool = False
    """Whether to look for nodes, which takes a whole reading."""


class SortedFile(Document):
    kind: Literal["round", "scenarios", "either"] = "round"
    scenarios: tuple[dict[str, Any], ...] = ()
    levels: tuple[str, ...] | None = None


class SortedFiles(Document):
    files: tuple[SortedFile, ...]
    nodes: bool
    """Those of the round list nodes."""


def sort(call: Call, query: SortQuery) -> Reply:
    files = call.files("round")
    with expansion.limited_to(MAX_EXPANSION):
        kinds = tuple(_sorted(*file) for file in files)
        of_the_round = [file for file, one in zip(files, kinds, strict=True) if one.kind == "round"]
        nodes = query.nodes and _list_nodes(of_the_round)
    return document(SortedFiles(files=kinds, nodes=nodes).model_dump_json())


def _sorted(name: str, data: bytes) -> SortedFile:
    """A file that cannot be read goes with the round, whose reader says what is wrong."""
    try:
        text = decode(name, data)
        may_be = syntax.looks_structured(text) and "apiVersion" not in text.content  # a dump is slow to parse
        found = {holds_scenarios(one.value) for one in syntax.documents(text)} if may_be else {False}
    except InputError:
        found = {False}
    if True not in found and False in found:
        return SortedFile()
    try:
        stated = scenarios_from(name, data)
    except InputError:
        if True in found:
            raise
        return SortedFile()
    check_size(stated)
    scenarios = (
        one.scenario.model_dump(mode="json", exclude_unset=True, exclude_none=True) for one in stated
    )
    kind: Literal["scenarios", "either"] = "scenarios" if True in found else "either"
    return SortedFile(kind=kind, scenarios=tuple(scenarios), levels=levels_of(stated))


def _list_nodes(files: list[tuple[str, bytes]]) -> bool:
    try:
        return any(isinstance(part, FabricPart) or part.outline.nodes for part in parts_from(files, None))
    except InputError:
        return False


ROUTE = Endpoint("/page/files", sort, SortQuery, SortedFiles, example=None, load="reads")
