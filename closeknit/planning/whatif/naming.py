"""What scenarios are called, and their changes in words."""

from collections.abc import Iterator, Sequence

from closeknit.models import Gang, InputError
from closeknit.models.errors import quoted
from closeknit.models.units import from_thousandths
from closeknit.models.words import counted, duration, some
from closeknit.planning.whatif.document import TODAY, Addition, Scenario

_LONGEST = 60
_MOST_LISTED = 20


def names(scenarios: Sequence[Scenario]) -> list[str]:
    """Each differs from the others, and from today's."""
    taken = {TODAY}
    for position, scenario in enumerate(scenarios):
        if scenario.name in taken:
            cause = f"there is already a scenario {quoted(scenario.name)}"
            raise InputError(cause, ("scenarios", position, "name"), code="duplicate")
        taken |= {scenario.name} if scenario.name else set()
    found = []
    for scenario in scenarios:
        words = ", ".join(changes(scenario, briefly=True)) or "no change"
        name = stem = scenario.name or (words if len(words) <= _LONGEST else f"{words[: _LONGEST - 3]}...")
        number = 1
        while not scenario.name and name in taken:
            number += 1
            name = f"{stem} ({number})"
        taken.add(name)
        found.append(name)
    return found


def changes(scenario: Scenario, briefly: bool = False) -> Iterator[str]:
    for verb, objects in (
        ("fail", scenario.fail),
        ("drain", scenario.drain),
        ("add", [_addition(one) for one in scenario.add]),
        ("finish", scenario.finish),
        ("submit", [gang.name if briefly else _gang(gang) for gang in scenario.submit]),
    ):
        if objects:
            yield f"{verb} {some(objects, 3 if briefly else _MOST_LISTED)}"
    for window in scenario.maintenance:
        yield f"maintain {some(window.nodes, 3)} at {window.at} for {duration(window.duration)}"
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


def _gang(gang: Gang) -> str:
    facts = [
        f"{role.replicas:,} × {counted(from_thousandths(role.milli_gpus), 'GPU')}" for role in gang.roles
    ]
    facts += [f"in one {gang.topology.required}"] * bool(gang.topology.required)
    facts += [f"queue {gang.queue}"] * bool(gang.queue) + [f"priority {gang.priority}"] * bool(gang.priority)
    return f"{gang.name} ({', '.join(facts + ['preemptible'] * gang.preemptible)})"
