"""A maintenance window admits only gangs that end before it, or that are preemptible.

It is folded into the nodes that a kind of pod may use.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from closeknit.models import Gang, Round


def closing(round: Round, gang: Gang) -> tuple[int, ...]:
    """The windows that do not admit a gang."""
    return tuple(
        number
        for number, window in enumerate(round.maintenance)
        if not window.starts_in
        or not (gang.preemptible or (gang.duration is not None and gang.duration <= window.starts_in))
    )


RULE = Rule("maintenance", "exact")
