"""closeknit places the waiting gangs of a GPU cluster, all in one solve.

Exports are lazy, so that importing the package, or asking for `--help`, loads no solver.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from closeknit import ask
    from closeknit.adapters.milp.exchange import export_model, read_solution
    from closeknit.adapters.read import read
    from closeknit.check import Verdict, verify
    from closeknit.models import InputError, Plan, Round
    from closeknit.models.user_rules import DomainCap, GangRule
    from closeknit.planning.next_round import apply
    from closeknit.planning.whatif import whatif
    from closeknit.policies.allocation.decide import allocate
    from closeknit.report.html.forecast import ForecastReport
    from closeknit.report.html.report import Report
    from closeknit.report.placer_results import simulate
    from closeknit.report.policy_results import compare_policies
    from closeknit.solver.api import solve

__all__ = [
    "DomainCap",
    "ForecastReport",
    "GangRule",
    "InputError",
    "Plan",
    "Report",
    "Round",
    "Verdict",
    "allocate",
    "apply",
    "ask",
    "compare_policies",
    "export_model",
    "read",
    "read_solution",
    "simulate",
    "solve",
    "verify",
    "whatif",
]

_HOMES = {
    "DomainCap": "models.user_rules",
    "ForecastReport": "report.html.forecast",
    "GangRule": "models.user_rules",
    "InputError": "models",
    "Plan": "models",
    "Report": "report.html.report",
    "Round": "models",
    "Verdict": "check",
    "allocate": "policies.allocation.decide",
    "apply": "planning.next_round",
    "compare_policies": "report.policy_results",
    "export_model": "adapters.milp.exchange",
    "read": "adapters.read",
    "read_solution": "adapters.milp.exchange",
    "simulate": "report.placer_results",
    "solve": "solver.api",
    "verify": "check",
    "whatif": "planning.whatif",
}


def __getattr__(name: str) -> Any:
    if name == "ask":
        return import_module("closeknit.ask")
    if name not in _HOMES:
        raise AttributeError(f"module 'closeknit' has no attribute {name!r}")
    return getattr(import_module(f"closeknit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
