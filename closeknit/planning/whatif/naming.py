"""What scenarios are called."""

from collections.abc import Iterator, Sequence

from closeknit.models import InputError
from closeknit.models.errors import quoted
from closeknit.models.words import counted, some
from closeknit.planning.whatif.document import TODAY, Addition, Scenario

_LONGEST = 60


def names(scenarios: Sequence[Scenario]) -> list[str]:
    """Each differs from the others, and from today's."""
    taken = {TODAY}
    for position, scenario in enumerate(scenarios):
        if scenario.name in taken:
            cause = f"there is already a scenario {quoted(scenario.name)}"
            raise InputError(cause, ("scenarios", position, "name"))
        taken |= {scenario.name} if scenario.name else set()
    found = []
    for scenario in scenarios:
        words = ", ".join(_changes(scenario)) or "no change"
        name = stem = scenario.name or (words if len(words) <= _LONGEST else f"{words[: _LONGEST - 3]}...")
        number = 1
        while not scenario.name and name in taken:
            number += 1
            name = f"{stem} ({number})"
        taken.add(name)
        found.append(name)
    return found


def _changes(scenario: Scenario) -> Iterator[str]:
    for verb, objects in (
        ("fail", scenario.fail),
        ("drain", scenario.drain),
        ("add", [_addition(one) for one in scenario.add]),
        ("finish", scenario.finish),
        ("submit", [gang.name for gang in scenario.submit]),
    ):
        if objects:
            yield f"{verb} {some(objects, 3)}"
    yield from (f"{gang} at priority {priority}" for gang, priority in scenario.priorities.items())
    for queue in scenario.queues:
        stated = queue.model_dump(exclude_none=True, exclude={"name"})
        yield from (f"{queue.name} {field} {value}" for field, value in stated.items())
    stated = scenario.options.model_dump(exclude_none=True) if scenario.options else {}
    yield from (f"{field} {value:g}" for field, value in stated.items())


def _addition(addition: Addition) -> str:
    racks = counted(addition.racks, "rack") if addition.racks else ""
    nodes = counted(addition.nodes, "node") if addition.nodes else ""
    what = " of ".join(filter(None, [racks, nodes, addition.machine]))
    return what + f" like {addition.like}" * bool(addition.like) + f" in {addition.in_}" * bool(addition.in_)
