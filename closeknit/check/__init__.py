"""The judge of every plan. It shares no logic with the solver, so that each catches the other's mistakes."""

from closeknit.check.judge import Judge, verify
from closeknit.check.verdict import Verdict, Violation

__all__ = ["Judge", "Verdict", "Violation", "verify"]
