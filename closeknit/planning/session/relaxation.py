"""The part of the door that loads CP-SAT, which takes too long for those who need none."""

from closeknit.solver.probe.relaxation import Amount, Relaxation, Values

__all__ = ["Amount", "Relaxation", "Values"]
