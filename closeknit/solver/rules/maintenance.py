"""A maintenance window admits only gangs that end before it, or that are preemptible.

It is folded into the nodes that a kind of pod may use.
"""

from closeknit.models import Gang, Round
from closeknit.solver.rules.rule import Rule


def closing(round: Round, gang: Gang) -> tuple[int, ...]:
    """The windows that do not admit a gang."""
    duration = round.options.assumed_duration if gang.duration is None else gang.duration
    return tuple(
        number
        for number, window in enumerate(round.maintenance)
        if not window.starts_in or not (gang.preemptible or duration <= window.starts_in)
    )


RULE = Rule("maintenance")
