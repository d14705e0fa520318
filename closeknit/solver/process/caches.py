"""The caches that are keyed by a round's own objects. They keep it alive, and are no use for another."""

from closeknit.solver.problem import modes
from closeknit.solver.problem.devices import choice, free_devices
from closeknit.solver.rules import devices


def forget_rounds() -> None:
    """For a process that meets one unrelated round after another."""
    for module in (choice, free_devices, devices, modes):
        for function in vars(module).values():
            if hasattr(function, "cache_clear"):
                function.cache_clear()
