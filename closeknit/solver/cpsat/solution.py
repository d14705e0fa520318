"""Between a CP-SAT model and a draft, in both directions."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ortools.sat.python import cp_model

from closeknit.solver.budget import Budget
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import Candidate, Site
from closeknit.solver.devices.choice import assign, match
from closeknit.solver.devices.layout import Request
from closeknit.solver.shapes import Change, Draft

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


def hint(model: RoundModel, draft: Draft) -> None:
    """Alike gangs swap places if need be, because the model starts the first of them first."""
    model.cp.clear_hints()  # type: ignore[no-untyped-call]
    site_of = {node: site for site in model.sites for node in site.nodes}

    def sort(gang: Candidate) -> Hashable:
        alike = gang.member.state == "waiting" and not model.victims and not model.ledger.holds
        return (gang.shape, gang.member.waited, gang.member.duration) if alike else gang

    placements = defaultdict(list)
    for gang in reversed(model.gangs):
        if (change := draft.get(gang.number)) and bool(change.stopped) == gang.whole:
            placements[sort(gang)].append(change.pods)
    for gang in model.gangs:
        pods = placements[sort(gang)].pop() if placements[sort(gang)] else ()
        held = Counter((part, site_of.get(node)) for part, node, _ in pods)
        model.cp.add_hint(gang.started, bool(pods))
        for part, counts in enumerate(gang.counts):
            for site, count in counts.items():
                model.cp.add_hint(count, held[part, site])
    for victim in model.victims:
        change = draft.get(victim.number, Change())
        for moves, flags in ((False, victim.preempted_for), (True, victim.moved_for)):
            for cause, flag in flags.items():
                model.cp.add_hint(flag, change.cause == cause and bool(change.pods) == moves)


class _Guest(NamedTuple):
    request: Request
    gang: Candidate
    part: int


def _gpus(site: Site, solver: cp_model.CpSolver, wanted: list[_Guest]) -> list[int] | None:
    """The GPUs for the pods of one node. It sorts the pods."""
    free = site.stock.free & site.stock.layout.full
    for holding, stays in site.stays:
        free &= ~holding.devices if solver.value(stays) else -1
    wanted.sort(
        key=lambda one: (-one.request.gpus, one.request.allowed.bit_count(), -len(one.request.required))
    )
    asking = [guest for guest in wanted if guest.request.gpus]
    rest = [0] * (len(wanted) - len(asking))
    if site.exclusive or len({guest.gang.account for guest in asking}) < 2:
        chosen = assign(site.stock.layout, free, tuple(guest.request for guest in asking))
        return None if chosen is None else [*chosen.gpus, *rest]
    # Stages are settled one after another, so the points may not be shared out anew among them.
    scopes: dict[Hashable, list[int]] = defaultdict(list)
    for draw in site.draws:
        scopes[draw.owner] += [draw.scope & free] * solver.value(draw.pods)
    masks = match([(scopes[guest.request, guest.gang.account].pop(), guest.request.gpus) for guest in asking])
    return None if masks is None else masks + rest


def read(model: RoundModel, solver: cp_model.CpSolver) -> Draft | None:
    """Give the counts nodes, and the pods of each node their devices."""
    pods: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for site in model.sites:
        for seat in site.seats:
            if solver.value(seat.taken):
                devices = sum(bit for bit, flag in seat.devices.items() if solver.value(flag))
                pods[seat.gang.number].append((seat.part, seat.node, devices))
    unused = {site: iter(site.nodes) for site in model.sites}
    guests: dict[tuple[Site, int], list[_Guest]] = defaultdict(list)
    for gang in model.gangs:
        for part, counts in enumerate(gang.counts) if solver.value(gang.started) else ():
            for site, count in counts.items():
                request = gang.shape.parts[part].kind.requests[model.ledger.layout[site.nodes[0]]]
                seated = site.seated and (request.gpus or request.extras)
                for _ in range(0 if seated else solver.value(count)):
                    node = next(unused[site]) if site.exclusive else site.nodes[0]
                    guests[site, node].append(_Guest(request, gang, part))
    for (site, node), wanted in guests.items():
        masks = _gpus(site, solver, wanted)
        if masks is None:
            return None
        for guest, devices in zip(wanted, masks, strict=True):
            pods[guest.gang.number].append((guest.part, node, devices))
    draft = {number: Change(tuple(sorted(found))) for number, found in pods.items()}
    for gang in model.gangs:
        if gang.flavors and gang.number in draft and solver.value(gang.started):
            names = (name for flags in gang.flavors for name, flag in flags.items() if solver.value(flag))
            draft[gang.number] = draft[gang.number]._replace(flavors=tuple(names))
    for victim in model.victims:
        if stopped := tuple(at for at, flag in enumerate(victim.stopped) if solver.value(flag)):
            causes = (*victim.preempted_for.items(), *victim.moved_for.items())
            cause = next((gang for gang, flag in causes if solver.value(flag)), victim.number)
            draft[victim.number] = draft.get(victim.number, Change())._replace(stopped=stopped, cause=cause)
    return draft
