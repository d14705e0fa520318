"""The hard rules, one file each. Searches go through this table and name none of them."""

from importlib import import_module

from closeknit.solver.rules.rule import Rule

_FILES = (
    *("whole", "hold", "usable", "selectors", "taints", "maintenance", "resources"),
    *("devices", "locality", "models", "requests", "rails"),
    *("levels", "slices", "patience", "affinity", "anti_affinity", "exclusive", "spread"),
    *("flavors", "limits", "preemption", "moves", "disruption", "reservations"),
)

RULES: tuple[Rule, ...] = tuple(import_module(f"{__name__}.{name}").RULE for name in _FILES)
