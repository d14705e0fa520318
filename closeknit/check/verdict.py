"""What the verifier says of a plan."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from closeknit.check.codes import RuleCode
from closeknit.models import QueueShare, Score
from closeknit.models.descriptions import with_descriptions
from closeknit.models.steps import Step


@dataclass(frozen=True, slots=True)
class Violation:
    """A hard rule that a plan breaks."""

    rule: RuleCode
    """The rule's code, or in Python the name of a rule of your own."""
    gang: str
    """The gang that breaks it."""
    message: str
    """How, in words."""

    __get_pydantic_json_schema__: ClassVar[Any] = classmethod(with_descriptions)

    def __str__(self) -> str:
        return f"{self.gang} breaks {self.rule}: {self.message}"


@dataclass(frozen=True, slots=True)
class Verdict:
    """True if the plan breaks no rule. The score of a plan that does covers only the pods that exist."""

    violations: tuple[Violation, ...]
    score: Score
    warnings: tuple[str, ...] = ()
    costs: dict[Step, int] = field(default_factory=dict)
    """At each step where it is not 0. Gains are negative."""
    queues: tuple[QueueShare, ...] = ()
    hops: dict[str, int] = field(default_factory=dict)
    """Of each placed gang after the plan, held pods included."""

    @property
    def ok(self) -> bool:
        return not self.violations

    def __bool__(self) -> bool:
        return self.ok
