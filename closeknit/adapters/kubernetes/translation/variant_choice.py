"""Choose a variant for each waiting pod whose GPUs depend on the node that it gets.

A role has one number of GPUs and one share, by which its queue is charged. A pod that could have several has
variants, in this order:

- with `firstAvailable`, the alternatives. Among those that agree in GPUs, the solver chooses;
- with `allocationMode: All`, each number of devices that a node has, the commonest first;
- with a share in bytes, each size of card, the smallest first;
- with `nvidia.com/gpu` where only some nodes have replicas, whole GPUs and then replicas.

Variants are chosen before the solve. Gangs take room in their turn, and each pod gets its first variant for
which one of its nodes has room. If another rule then keeps the gang from starting, it tries its later
variants. So a plan is `optimal` only for the variants that were chosen.
"""

from collections.abc import Callable, Mapping, Sequence

from closeknit.adapters.kubernetes.objects.edits import altered
from closeknit.adapters.kubernetes.objects.store import Name
from closeknit.adapters.kubernetes.translation.result import Translation
from closeknit.models import NODE, Gang, Role, Round, Topology, Within
from closeknit.solver.api import solve
from closeknit.solver.variants import VariantFit

_MOST_TRIES = 8
"""As many as a request may have alternatives."""


def choose(
    found: Translation,
    variants: Mapping[Name, Sequence[Role]],
    is_part: bool,
    translate: Callable[[dict[Name, int]], Translation],
) -> Translation:
    """A gang that has room and is kept from it by some rule tries its later variants.

    With `is_part`, other files give the network.
    """
    if not variants or not found.round.nodes:
        return translate({})
    names = {
        (gang, *place): (pod.namespace, pod.name)
        for gang, origin in found.gangs.items()
        for place, pod in origin.pods.items()
        if (pod.namespace, pod.name) in variants
    }

    def usable(round: Round) -> Round:
        return _without_levels(round) if is_part else round

    fit = VariantFit(usable(found.round), {pod: variants[name] for pod, name in names.items()})
    firsts, hopeless = dict[str, int](), set[str]()
    for tries_left in range(_MOST_TRIES, -1, -1):
        choices, fitting = fit.choices(firsts)
        found = translate({names[pod]: at for pod, at in choices.items()})
        nexts = {gang: at + 1 for gang, at in fitting.items() if at is not None and gang not in hopeless}
        refused = _refused(usable(found.round)) if tries_left and (nexts or firsts) else set()
        gone = (firsts.keys() - fitting.keys()) | ((refused & firsts.keys()) - nexts.keys())
        later = {gang: at for gang, at in nexts.items() if gang in refused}
        if not gone and not later:
            break
        hopeless |= gone
        firsts = {gang: at for gang, at in (firsts | later).items() if gang not in hopeless}
    return found


def _refused(round: Round) -> set[str]:
    """A patient gang waits of its own will."""
    return {one.gang for one in solve(round, 0).unplaced if one.reason != "patience"}


def _without_levels(round: Round) -> Round:
    def bare(gang: Gang) -> Gang:
        roles = tuple(altered(role, {"topology": Within(), "slices": ()}) for role in gang.roles)
        rules = {
            field: tuple(rule for rule in getattr(gang, field) if rule.level == NODE)
            for field in ("affinity", "anti_affinity", "spread")
        }
        return altered(gang, rules | {"topology": Topology(), "roles": roles})

    return round.replace(gangs=tuple(map(bare, round.gangs)))
