"""Start a run of equal gangs that each fit one node. Equal nodes are filled alike, and worked out once."""

from collections.abc import Callable, Hashable, Sequence

from closeknit.solver.construct.best_fit import one_node
from closeknit.solver.construct.place import packs_by_ends
from closeknit.solver.problem.modes import modes
from closeknit.solver.problem.specs import Change, GangSpec, Mode, Pods
from closeknit.solver.solution.solution import Solution

_FEW = 16
"""A shorter run has little to repeat."""


def start_alike(solution: Solution, gangs: Sequence[int], start: Callable[[int], bool]) -> None:
    """The waiting gangs of one spec, with the same result as `start` for one after another."""
    spec, done = solution.problem.spec_of(gangs[0]), 0
    while done < len(gangs) and packs_by_ends(solution):
        start(gangs[done])
        done += 1
    if len(gangs) - done > _FEW and _minds_only_its_node(spec):
        undecided = [gang for gang in gangs[done:] if gang not in solution.decisions]
        if all(solution.open_to(gang) is None for gang in undecided):
            gangs, done = undecided, _node_by_node(solution, undecided, modes(solution.tree, spec)[0], start)
    for gang in gangs[done:]:
        start(gang)


def _minds_only_its_node(spec: GangSpec) -> bool:
    pod_set, *others = spec.pod_sets
    among_others = spec.inter_gang or spec.choices or spec.is_counted
    return spec.plain and pod_set.count * pod_set.pod_type.gpus > 0 and not others and not among_others


def _node_by_node(solution: Solution, gangs: Sequence[int], mode: Mode, start: Callable[[int], bool]) -> int:
    """Returns how many have started."""
    fillings: dict[Hashable, list[Pods]] = {}
    done, node = 0, one_node(solution, mode)
    while node is not None and done < len(gangs):
        likeness = solution.likeness(node)
        if filling := fillings.get(likeness):
            changes = {
                gang: Change(tuple([(pod_set, node, devices) for pod_set, _, devices in pods]))
                for gang, pods in zip(gangs[done : done + len(filling)], filling, strict=False)
            }
            if solution.repeat(changes):
                break
            done, node = done + len(changes), one_node(solution, mode)
            continue
        filling, filled, ranking = [], node, solution.shortlist
        while node == filled and solution.shortlist is ranking and done < len(gangs):
            evicted = len(solution.evicted)
            if not start(gangs[done]) or len(solution.evicted) > evicted:
                return done
            change, done = solution.decisions[gangs[done]], done + 1
            if set(change.nodes) != {filled}:
                return done
            filling.append(change.pods)
            node = one_node(solution, mode)
        if solution.shortlist is ranking:  # or it was the last of its rank, and took more than its like will
            fillings[likeness] = filling
    return done
