from dataclasses import replace

from pydantic import ConfigDict

from closeknit import check
from closeknit.adapters.writers.documents import write_verdict
from closeknit.api import examples
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import ROUND_AND_PLAN, Endpoint, RoundQuery, document
from closeknit.api.request.uploads import BODY
from closeknit.check.verdict import Violation
from closeknit.models import InputError, QueueShare, Score
from closeknit.models.document import Document


class VerdictBody(Document):
    """What the verifier says of a plan."""

    model_config = ConfigDict(title="Verdict")

    ok: bool
    """The plan breaks no rule."""
    violations: tuple[Violation, ...]
    """Each rule that it breaks, by gang."""
    score: Score
    """What it achieves. That of a plan that breaks a rule covers only the pods that exist."""
    queues: tuple[QueueShare, ...]
    """Each queue's share."""
    warnings: tuple[str, ...]
    """Sentences for people."""


def verify(call: Call, query: RoundQuery) -> Reply:
    """Check a plan from anywhere against every rule, and score it.

    A plan that breaks a rule also gets status 200, with `ok` false.
    """
    round, plan = call.round_and_plan(query.levels, query.invalid_gangs)
    if plan is None:
        raise InputError("is required, as a field beside round", ("plan",), BODY, code="missingField")
    verdict = check.verify(round, plan)
    return document(write_verdict(replace(verdict, warnings=(*call.warnings, *verdict.warnings)), "json"))


_EXAMPLE = {"round": examples.ROUND, "plan": examples.PLAN}
ROUTE = Endpoint(
    "/v1/verify", verify, RoundQuery, VerdictBody, _EXAMPLE, ROUND_AND_PLAN, ("plan",), load="reads"
)
