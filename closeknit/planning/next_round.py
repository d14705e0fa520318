"""The step of a scheduler's loop. `state.transition` has its rules, and trusts the plan. This does not."""

from closeknit.check import verify
from closeknit.models import InputError, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.errors import gathered
from closeknit.models.units import parse_duration
from closeknit.state import transition


@checked
def apply(round: Round, plan: Plan, elapsed: float | str = 0) -> Round:
    """The next round: the plan is carried out, and then `elapsed` passes, in seconds or such as `5m`.

    Nothing else happens in that time: no gang arrives or ends. A plan that breaks a rule is an `InputError`.
    """
    try:
        seconds = parse_duration(elapsed)
    except ValueError as error:
        raise InputError(str(error), ("elapsed",)) from None
    if violations := verify(round, plan).violations:
        causes = (f"cannot be carried out in this round: {one}" for one in violations)
        raise gathered(InputError(cause, ("plan",), code="invalidPlan") for cause in causes)
    return transition.advance(transition.apply(round, plan), seconds)
