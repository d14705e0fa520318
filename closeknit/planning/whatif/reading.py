"""Scenarios from files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic.alias_generators import to_camel

from closeknit.adapters.core import syntax
from closeknit.adapters.core.decode import decode
from closeknit.adapters.core.source import Decoded, SourceLocation
from closeknit.models import Round
from closeknit.models.errors import InputError, Place
from closeknit.planning.whatif.document import Scenario, ScenarioFile

_OF_THE_FILE = ("version", "levels")


@dataclass(frozen=True)
class SourcedScenario:
    """A scenario and where it was written, for a fault that shows only beside the round."""

    scenario: Scenario
    locate: Callable[[Place], SourceLocation]
    levels: tuple[str, ...] | None = None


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
        raise locate(()).error("is not a scenario file, which lists `scenarios`", "malformed")
    elif value.keys() & {"nodes", "gangs", "placements"}:
        raise locate(()).error("is a round or a plan, where scenarios are expected", "malformed")
    elif not any(str(key).lower().startswith("scen") for key in value):
        only = {key: one for key, one in value.items() if key not in _OF_THE_FILE}
        file = {key: value.get(key) for key in _OF_THE_FILE} | {"scenarios": [only]}
        document = Decoded(file, lambda place: locate(place[2:] if place[:1] == ("scenarios",) else place))

    parsed = document.parse(ScenarioFile)

    def stated(at: int, scenario: Scenario) -> SourcedScenario:
        return SourcedScenario(scenario, lambda to: document.locate(("scenarios", at, *to)), parsed.levels)

    return [stated(*each) for each in enumerate(parsed.scenarios)]


def levels_of(stated: Sequence[SourcedScenario]) -> tuple[str, ...] | None:
    """Those that their files state. One round has one network."""
    having = [one for one in stated if one.levels]
    for one in having:
        if one.levels != having[0].levels:
            raise one.locate(()).error(f"is for other levels than the scenario in {having[0].locate(())}")
    return having[0].levels if having else None


def holds_scenarios(value: object) -> bool | None:
    """Whether a document is scenarios. `None` if it only has fields that a part of a round has too."""
    first = value[0] if isinstance(value, list) and value else value
    if not isinstance(first, dict) or first.keys() & {"apiVersion", "kind", "nodes", "gangs"}:
        return False
    own = {to_camel(name) for name in (*Scenario.model_fields, *ScenarioFile.model_fields)}
    if isinstance(value, list):
        return first.keys() <= own or bool(first.keys() & own - {"name"})
    if first.keys() & own - {to_camel(name) for name in Round.model_fields}:
        return True
    return None if first.keys() <= own and first.keys() - {*_OF_THE_FILE, "machines"} else False


@contextmanager
def located(stated: Sequence[SourcedScenario]) -> Iterator[None]:
    """Gives a fault in one of these scenarios its file and line."""

    def in_its_file(fault: InputError) -> InputError:
        match fault.place:
            case ("scenarios", int(position), *place):
                return stated[position].locate(tuple(place)).take(fault)
        return fault

    try:
        yield
    except InputError as error:
        if error.place[:1] != ("scenarios",):
            raise
        raise error.moved(in_its_file) from None
