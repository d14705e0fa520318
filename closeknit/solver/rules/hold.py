"""A gang on hold gets no new pod. The index gives it no shape, so no search can propose one."""

from collections.abc import Iterator

from closeknit.models import Unplaced
from closeknit.solver.rules.rule import Rule
from closeknit.state.standing import Standing


def unplaced(standing: Standing) -> Iterator[Unplaced]:
    for name, gang in standing.known.items():
        if gang.hold and standing.gangs[name].state != "running":
            yield Unplaced(gang=name, reason="hold", message=gang.hold)


RULE = Rule("hold")
