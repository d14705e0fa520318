"""What becomes of a gang, and what it asked for, for the view."""

from collections.abc import Iterator

from closeknit.models import Gang
from closeknit.models.units import from_thousandths
from closeknit.models.words import duration
from closeknit.report.html.view import GangState, RoleView
from closeknit.state.outcome import Outcome

STATES: dict[str, GangState] = {
    "mended": "mended",
    "moved": "moves",
    "shrunk": "shrinks",
    "stalled": "stalls",
    "stopped": "stops",
}
"""For each fate of a gang that a scenario displaces."""


def state_of(outcome: Outcome, name: str) -> GangState:
    if name in outcome.evicted:
        if outcome.evicted[name].action == "move":
            return "moves"
        return "shrinks" if outcome.after(name) else "stops"
    held = outcome.held(name)
    broken = outcome.lacking(name, held)
    if name not in outcome.placed:
        return "waits" if broken else "runs"
    if not outcome.gangs[name].placement:
        return "starts"
    return "mended" if broken else "grows"


def roles_of(gang: Gang) -> tuple[RoleView, ...]:
    return tuple(RoleView(role.name, role.replicas, from_thousandths(role.milli_gpus)) for role in gang.roles)


def gang_facts(gang: Gang) -> Iterator[tuple[str, str]]:
    if gang.priority:
        yield "priority", str(gang.priority)
    if gang.waited:
        yield "waited", duration(gang.waited)
    if gang.topology.required:
        yield "requires", f"one {gang.topology.required}"
    if gang.topology.preferred:
        yield "prefers", f"one {gang.topology.preferred}"
    for role in gang.roles:
        for rule in role.slices:
            yield "slices", f"{rule.size} of {role.name} to a {rule.required or rule.preferred}"
    if ways := ["preempted"] * gang.preemptible + ["moved"] * gang.movable:
        yield "may be", " or ".join(ways)
