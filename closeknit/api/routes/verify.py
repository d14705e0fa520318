from dataclasses import replace

from closeknit import check
from closeknit.adapters.writers.documents import write_verdict
from closeknit.api import examples
from closeknit.api.call import Call
from closeknit.api.messages import Answer
from closeknit.api.route import Reading, Route, document
from closeknit.api.uploads import BODY
from closeknit.check.verdict import Violation
from closeknit.models import InputError, Plan, QueueShare, Round, Score
from closeknit.models.document import Document


class Verdict(Document):
    """What the verifier says of a plan."""

    ok: bool
    violations: tuple[Violation, ...]
    score: Score
    queues: tuple[QueueShare, ...]
    warnings: tuple[str, ...]


def verify(call: Call, query: Reading) -> Answer:
    """Check a plan from anywhere against every rule, and score it.

    A plan that breaks a rule also gets status 200, with `ok` false.
    """
    round, plan = call.round(query.levels), call.plan()
    if plan is None:
        raise InputError("is required, as a field beside round", ("plan",), BODY)
    verdict = check.verify(round, plan)
    return document(write_verdict(replace(verdict, warnings=(*call.warnings, *verdict.warnings)), "json"))


_EXAMPLE = {"round": examples.ROUND, "plan": examples.PLAN}
ROUTE = Route("/v1/verify", verify, Reading, Verdict, _EXAMPLE, {"round": Round, "plan": Plan}, load="reads")
