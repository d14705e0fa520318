"""The code of each hard rule, and what the rule demands. Its module in `rules` says it exactly."""

from typing import Annotated

from closeknit.models.codes import Coded

MEANINGS = {
    "whole": "A gang gets at least its minimum, in whole slices, and is placed or evicted only once.",
    "hold": "A gang on hold gets no new pod.",
    "usable": "A new pod's node exists, has a machine, and is neither unschedulable nor down.",
    "selectors": "A new pod's node meets its role's node selector and required node affinity.",
    "taints": "A new pod tolerates the taints of its node.",
    "resources": "The pods on a node ask for no more of a resource than it has.",
    "maintenance": "A gang starts on a node only if it ends before its maintenance, or is preemptible.",
    "devices": "A pod gets the GPUs and NICs that it asks for, and no device is overbooked.",
    "locality": "A pod's devices meet its required NVLink, NUMA, PCIe and NIC locality.",
    "models": "A role's GPUs are of one model, unless it may mix them.",
    "requests": "Each device request is answered by eligible devices, which agree as its matches demand.",
    "rails": "With required rail locality, all pods of a role are on the same rails.",
    "levels": "Pods stay in one domain of each required level, and of the round's boundary.",
    "slices": "Each run of a slice stays in one domain of its required level.",
    "patience": "A patient gang takes only the tight place that it holds out for.",
    "affinity": "Each required affinity holds.",
    "anti_affinity": "Each required anti-affinity holds.",
    "exclusive": "An exclusive gang shares no domain of that level with another.",
    "spread": "No required spread is more skewed than it allows.",
    "flavors": "The roles of a flavor choice have one flavor together, and keep to its nodes.",
    "limits": "No queue goes past a limit, or past its quota with gangs that may not borrow.",
    "preemption": "A gang is preempted only if it may be, for a gang that may preempt it and that starts.",
    "moves": "A gang is moved only if it may be, for a gang that starts, and within the budget for moves.",
    "disruption": "Evictions stay within each disruption budget, and the eviction allowance.",
    "reservations": "Reserved nodes take only the gangs that their reservation lets in.",
    "restarts": "The nodes that are held for a restart take no other gang.",
    "spares": "Spare nodes take only gangs that recover or borrow, and a gang starts only beside its spares.",
}
RuleCode = Annotated[str, Coded("RuleCode", "A hard rule.", MEANINGS)]
