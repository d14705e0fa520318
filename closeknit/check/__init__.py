"""The judge of every plan. It shares no logic with the solver, so that each catches the other's mistakes."""

from closeknit.check.verdict import Verdict, Violation
from closeknit.check.verifier import Verifier, verify

__all__ = ["Verdict", "Verifier", "Violation", "verify"]
