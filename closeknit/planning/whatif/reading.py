"""Scenarios from files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from closeknit.adapters.core import syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import Decoded, SourceLocation
from closeknit.models.errors import InputError, Place
from closeknit.planning.whatif.document import Scenario, ScenarioFile


@dataclass(frozen=True)
class SourcedScenario:
    """A scenario and where it was written, for a fault that shows only beside the round."""

    scenario: Scenario
    locate: Callable[[Place], SourceLocation]


def scenarios_from(name: str, data: bytes) -> list[SourcedScenario]:
    """From a file's name and bytes. Each document lists `scenarios`, is such a list, or is one scenario."""
    return [one for document in syntax.documents(decode(name, data)) for one in _of(document)]


def _of(document: Decoded) -> list[SourcedScenario]:
    value, locate = document.value, document.locate
    if value == []:
        return []
    if isinstance(value, list):
        document = Decoded({"scenarios": value}, lambda place: locate(place[1:]))
    elif not isinstance(value, dict):
        raise locate(()).error("is not a scenario file, which lists `scenarios`")
    elif value.keys() & {"nodes", "gangs", "placements"}:
        raise locate(()).error("is a round or a plan, where scenarios are expected")
    elif not any(str(key).lower().startswith("scen") for key in value):
        only = {key: one for key, one in value.items() if key != "version"}
        file = {"version": value.get("version"), "scenarios": [only]}
        document = Decoded(file, lambda place: locate(place[2:] if place[:1] == ("scenarios",) else place))

    def stated(position: int, scenario: Scenario) -> SourcedScenario:
        return SourcedScenario(scenario, lambda place: document.locate(("scenarios", position, *place)))

    return [stated(*each) for each in enumerate(document.parse(ScenarioFile).scenarios)]


@contextmanager
def located(stated: Sequence[SourcedScenario]) -> Iterator[None]:
    """Gives a fault in one of these scenarios its file and line."""
    try:
        yield
    except InputError as error:
        match error.place:
            case ("scenarios", int(position), *place):
                raise stated[position].locate(tuple(place)).error(error.cause) from None
        raise
