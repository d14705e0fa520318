"""The CP-SAT part of each rule, under the rule's name."""

from collections.abc import Callable
from functools import partial

from closeknit.solver.cpsat.constraints import (
    between_pods,
    devices,
    evictions,
    network,
    pods,
    preemption,
    queues,
)
from closeknit.solver.cpsat.model import RoundModel

CONSTRAINTS: dict[str, Callable[[RoundModel], None]] = {
    "whole": pods.start_whole_or_not_at_all,
    "resources": pods.keep_within_resources,
    "devices": devices.give_each_gpu_once,
    "models": devices.keep_to_one_model,
    "rails": devices.keep_to_the_same_rails,
    "levels": partial(network.keep_in_one_domain, "levels"),
    "slices": network.keep_slices_together,
    "patience": network.hold_out_for_a_tight_place,
    "affinity": between_pods.keep_affinities,
    "anti_affinity": between_pods.keep_anti_affinities,
    "exclusive": partial(between_pods.heed_other_gangs, "exclusive"),
    "spread": between_pods.keep_spreads,
    "flavors": queues.choose_one_flavor,
    "limits": queues.keep_within_limits,
    "preemption": preemption.preempt_only_by_right,
    "moves": evictions.move_only_to_make_room,
    "disruption": evictions.keep_within_disruption_budgets,
    "reservations": evictions.keep_off_reserved_nodes,
}
BY_CONSTRUCTION = ("hold", "usable", "selectors", "taints", "maintenance", "locality", "requests")
"""No variable could break these: a pod has a count only where the node and its devices suit it."""
