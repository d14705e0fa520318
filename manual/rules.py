"""The fine print of the rules and measures, from the docstrings of the modules that hold them."""

import inspect
from importlib import import_module

from manual.text import blocks, prose

_TOPICS = {
    "Pods and nodes": "check.rules.pods check.rules.nodes state.cluster.slots",
    "Devices": "check.rules.devices check.rules.requests",
    "The network": "check.rules.network state.gangs.patience state.gangs.hops",
    "Between pods": "check.rules.affinity check.rules.spread",
    "Queues": "check.rules.limits check.rules.flavors state.queues.within_quota state.queues.fair_shares",
    "Evictions": "check.rules.evictions check.rules.preemption check.rules.moves check.rules.disruption",
    "Why evictions end": "state.queues.protected_gpus",
    "Reservations and looking ahead": "check.rules.reservations solver.construct.ahead state.forecast",
    "Restarts and spares": "check.rules.aside state.aside",
    "Measures": """check.measures check.measures.work check.measures.preferences check.measures.network
        check.measures.devices state.cluster.best_locality check.measures.fit""",
    "Merging": "adapters.merge",
}


def page() -> str:
    parts = ["# The rules in full", "The fine print of [the reference](reference.md#the-rules), by module."]
    for topic, modules in _TOPICS.items():
        parts.append(f"## {topic}")
        for name in modules.split():
            parts.append(f"`{name}`: {prose(inspect.getdoc(import_module(f'closeknit.{name}')) or '')}")
    return blocks(*parts)
