"""The hard rules. Searches go through `RULES`, and name none of them."""

from importlib import import_module

from closeknit.solver.rules.rule import Rule

_FILES = (
    *("pods", "nodes", "devices", "network", "affinity", "spread"),
    *("flavors", "limits", "preemption", "moves", "disruption", "reservations", "aside"),
)

RULES: list[Rule] = [rule for name in _FILES for rule in import_module(f"{__name__}.{name}").RULES]
"""In the order in which they are asked. The first that refuses gives the reason."""
