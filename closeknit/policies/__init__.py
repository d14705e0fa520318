"""Who runs on which type of GPU, and for what share of the time: Gavel's policies, and its rounds."""

from closeknit.policies.lp.program import Program
from closeknit.policies.model import Model, Shares, View
from closeknit.policies.policy import Policy

__all__ = ["Model", "Policy", "Program", "Shares", "View"]
