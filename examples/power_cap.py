"""A rule of your own: the GPUs of a rack draw 17 kW at most."""

from closeknit import DomainCap

WATTS = {"h100": 700, "a100": 400}

power = DomainCap(
    "power",
    level="rack",
    most=17_000,
    per_pod=lambda gang, role: role.gpus,
    per_node=lambda node: WATTS[node.machine],
)
