"""The public Python names. mkdocstrings shows each with its signature and docstring."""

import inspect
from importlib import import_module

import closeknit.ask
import closeknit.placers
from manual.text import blocks, code

NAMES = {
    "closeknit": closeknit.__all__,
    "closeknit.ask": closeknit.ask.__all__,
    "closeknit.lease": ["LeaseIterator"],
    "closeknit.placers": closeknit.placers.__all__,
    "closeknit.policies": ["Model", "Policy", "Program", "Shares", "View"],
    "closeknit.planning.explain": ["explain"],
    "closeknit.adapters.read": ["InputWarning", "read_plan", "round_from"],
}
MEMBERS = {
    "ForecastReport": "__init__ html save",
    "InputError": "file line place cause code faults truncated",
    "LeaseIterator": "__init__",
    "Model": """jobs types capacity now rates usable gpus weights steps_left mean_rates best_rates random
        memory notes""",
    "PendingJob": """name pods gpus_per_pod required preferred slices mixes_models priority queue waited
        estimate""",
    "Plan": "parse model_dump_json",
    "Policy": "__init__",
    "Program": "__init__ raise_level maximise shares",
    "Report": "__init__ of_scenarios html save",
    "Room": """slots homes levels domains domain_of parent_of slots_in names models gpus free_gpus by_address
        random""",
    "Round": "parse model_dump_json with_gangs without_gangs",
    "Verdict": "ok violations score warnings",
    "View": "EQUAL REFERENCE PERF PACKED",
}
"""Of a public class, only these are public."""
OWN_ARGUMENTS = {"Policy": ("single_gpu", "reads_steps", "heeds"), "Program": ("central",)}
"""They are for the built-in policies."""


def page() -> str:
    parts = ["# The Python API", "`help(closeknit.solve)`, and so on, prints the same."]
    for module, names in NAMES.items():
        parts.append(f"## {module}")
        for name in names:
            if not inspect.ismodule(getattr(import_module(module), name)):
                members = [one for one in MEMBERS.get(name, "").split() if one != "__init__"]
                parts.append(f"::: {module}.{name}\n    options:\n      members: {members}")
            if own := OWN_ARGUMENTS.get(name):
                parts.append(f"Of the arguments of `{name}`, these are not public: {code(own)}.")
    return blocks(*parts)
