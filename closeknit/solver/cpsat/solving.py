"""Between a CP-SAT model and a draft, in both directions."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ortools.sat.python import cp_model

from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables, NodeGroup
from closeknit.solver.problem.devices.choice import assign, match
from closeknit.solver.problem.devices.layout import DeviceDemand
from closeknit.solver.problem.specs import Change, Decisions
from closeknit.solver.solution.budget import Budget

_WORK_PER_SECOND = 0.5
"""CP-SAT's deterministic time that stands for one counted second."""


def solver_for(budget: Budget, seconds: float, seed: int, workers: int) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    solver.parameters.random_seed = seed % 2**31
    solver.parameters.catch_sigint_signal = False
    solver.parameters.num_workers = 1 if budget.counted else workers
    if budget.counted:
        solver.parameters.max_deterministic_time = seconds * _WORK_PER_SECOND
    else:
        solver.parameters.max_time_in_seconds = seconds
    return solver


def solve(solver: cp_model.CpSolver, model: RoundModel) -> cp_model.CpSolverStatus:
    """CP-SAT reports an invalid model as one more status, which would pass for a timeout."""
    status = solver.solve(model.cp)
    if status == cp_model.MODEL_INVALID:
        cause = model.cp.validate() or solver.solution_info()
        raise RuntimeError(f"CP-SAT refused its model: {cause.partition(chr(10))[0][:200]}")
    return status


def charge(budget: Budget, model: RoundModel, solver: cp_model.CpSolver) -> None:
    budget.spend(2 + model.size / 50 + 1000 * solver.deterministic_time / _WORK_PER_SECOND)


def hint(model: RoundModel, decisions: Decisions) -> None:
    """Alike gangs swap places if need be, because the model starts the first of them first."""
    model.cp.clear_hints()  # type: ignore[no-untyped-call]
    site_of = {node: site for site in model.sites for node in site.nodes}

    def sort(gang: GangVariables) -> Hashable:
        alike = gang.data.state == "waiting" and not model.victims and not model.solution.reservations
        return (gang.spec, gang.data.waited, gang.data.duration) if alike else gang

    placements = defaultdict(list)
    for gang in reversed(model.gangs):
        if (change := decisions.get(gang.number)) and bool(change.stopped) == gang.whole:
            placements[sort(gang)].append(change.pods)
    for gang in model.gangs:
        pods = placements[sort(gang)].pop() if placements[sort(gang)] else ()
        held = Counter((pod_set, site_of.get(node)) for pod_set, node, _ in pods)
        model.cp.add_hint(gang.started, bool(pods))
        for pod_set, counts in enumerate(gang.counts):
            for site, count in counts.items():
                model.cp.add_hint(count, held[pod_set, site])
    for victim in model.victims:
        change = decisions.get(victim.number, Change())
        for moves, flags in ((False, victim.preempted_for), (True, victim.moved_for)):
            for cause, flag in flags.items():
                model.cp.add_hint(flag, change.cause == cause and bool(change.pods) == moves)


class _Guest(NamedTuple):
    request: DeviceDemand
    gang: GangVariables
    pod_set: int


def _gpus(site: NodeGroup, solver: cp_model.CpSolver, wanted: list[_Guest]) -> list[int] | None:
    """The GPUs for the pods of one node. It sorts the pods."""
    free = site.free_devices.free & site.free_devices.layout.full
    for held_pod, stays in site.stays:
        free &= ~held_pod.devices if solver.value(stays) else -1
    wanted.sort(
        key=lambda one: (-one.request.gpus, one.request.allowed.bit_count(), -len(one.request.required))
    )
    asking = [guest for guest in wanted if guest.request.gpus]
    rest = [0] * (len(wanted) - len(asking))
    if site.exclusive or len({guest.gang.account for guest in asking}) < 2:
        chosen = assign(site.free_devices.layout, free, tuple(guest.request for guest in asking))
        return None if chosen is None else [*chosen.gpus, *rest]
    # Stages are settled one after another, so the points may not be shared out anew among them.
    scopes: dict[Hashable, list[int]] = defaultdict(list)
    for draw in site.draws:
        scopes[draw.owner] += [draw.scope & free] * solver.value(draw.pods)
    masks = match([(scopes[guest.request, guest.gang.account].pop(), guest.request.gpus) for guest in asking])
    return None if masks is None else masks + rest


def read(model: RoundModel, solver: cp_model.CpSolver) -> Decisions | None:
    """Give the counts nodes, and the pods of each node their devices."""
    pods: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for site in model.sites:
        for seat in site.seats:
            if solver.value(seat.taken):
                devices = sum(bit for bit, flag in seat.devices.items() if solver.value(flag))
                pods[seat.gang.number].append((seat.pod_set, seat.node, devices))
    unused = {site: iter(site.nodes) for site in model.sites}
    guests: dict[tuple[NodeGroup, int], list[_Guest]] = defaultdict(list)
    for gang in model.gangs:
        for pod_set, counts in enumerate(gang.counts) if solver.value(gang.started) else ():
            for site, count in counts.items():
                request = gang.spec.pod_sets[pod_set].pod_type.requests[model.solution.layout[site.nodes[0]]]
                seated = site.seated and (request.gpus or request.extras)
                for _ in range(0 if seated else solver.value(count)):
                    node = next(unused[site]) if site.exclusive else site.nodes[0]
                    guests[site, node].append(_Guest(request, gang, pod_set))
    for (site, node), wanted in guests.items():
        masks = _gpus(site, solver, wanted)
        if masks is None:
            return None
        for guest, devices in zip(wanted, masks, strict=True):
            pods[guest.gang.number].append((guest.pod_set, node, devices))
    decisions = {number: Change(tuple(sorted(found))) for number, found in pods.items()}
    for gang in model.gangs:
        if gang.flavors and gang.number in decisions and solver.value(gang.started):
            names = (name for flags in gang.flavors for name, flag in flags.items() if solver.value(flag))
            decisions[gang.number] = decisions[gang.number]._replace(flavors=tuple(names))
    for victim in model.victims:
        if stopped := tuple(at for at, flag in enumerate(victim.stopped) if solver.value(flag)):
            causes = (*victim.preempted_for.items(), *victim.moved_for.items())
            cause = next((gang for gang, flag in causes if solver.value(flag)), victim.number)
            decisions[victim.number] = decisions.get(victim.number, Change())._replace(
                stopped=stopped, cause=cause
            )
    return decisions
