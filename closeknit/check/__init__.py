"""The verifier. It shares no logic with the solver's rules, so that each catches the other's mistakes."""

from closeknit.check.verdict import Verdict, Violation
from closeknit.check.verifier import Verifier, verify

__all__ = ["Verdict", "Verifier", "Violation", "verify"]
