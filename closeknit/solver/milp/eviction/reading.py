"""Between the columns of an eviction model and the changes of a solution."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice

from closeknit.solver.construct.best_fit import complete
from closeknit.solver.construct.place import place
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.seating import Seat, SeatChart
from closeknit.solver.milp.eviction.variables import SmallPod
from closeknit.solver.problem.devices.layout import bits
from closeknit.solver.problem.modes import modes
from closeknit.solver.problem.specs import Change, Decisions, Pods


def columns_of(model: EvictionModel, decisions: Decisions) -> dict[int, int]:
    """The values of the main columns, from which the others follow."""
    values, bins = {}, model.bins
    for number, gang in model.gangs.items():
        change = decisions.get(number, Change())
        pods = Counter((at, bins.of[node]) for at, node, _ in (() if change.stopped else change.pods))
        values[gang.started] = int(bool(pods))
        for at, pod_set in enumerate(gang.spec.pod_sets):
            if bins.is_whole(pod_set.pod_type):
                values |= {column: pods[at, bin] for bin, column in gang.pods[at].items()}
    for victim, own in model.evictions.items():
        change = decisions.get(victim, Change())
        is_whole = len(change.stopped) == len(model.problem.gangs[victim].held)
        for one in own:
            alike = change.stopped and bool(change.pods) == one.moves
            stops = alike and (
                change.stopped == one.positions if is_whole else {*one.positions} <= {*change.stopped}
            )
            values[one.column] = int(bool(stops) and any(gang.number == change.cause for gang in one.causes))
    return values


def carry_out(model: EvictionModel, values: list[int]) -> bool:
    """Add an answer to the model's solution. If a rule that the model lacks refuses, nothing changes."""
    solution, seating = model.solution, SeatChart(model, values)
    checkpoint, seats = solution.checkpoint(), seating.by_gang()
    if not seating.is_complete:
        return False
    for victim, positions in seating.stopped.items():
        solution.stop(victim, positions, seating.causes[victim])
    if (
        all(_put(model, values, gang, own) for gang, own in seats.items())
        and _place_small_movers(model, values, seating, sorted(seating.movers - seats.keys()))
        and not solution.audit(solution.decisions)
    ):
        return True
    solution.rollback(checkpoint)
    return False


def _put(model: EvictionModel, values: list[int], gang: int, seats: list[Seat]) -> bool:
    solution, stopped = model.solution, model.solution.decisions.get(gang)
    spec = model.problem.spec_of(gang, moved=stopped is not None)
    sizes = [] if stopped else model.gangs[gang].sizes
    counts = tuple(sum(values[column] * pods for column, pods in size) for size in sizes) or spec.least
    nodes = [seat.node for seat in seats if seat.node is not None]
    for mode in modes(model.tree, spec, counts):
        if model.tree.spanned(nodes, mode.within) > 1:
            continue
        pods: Pods = ()
        rest = []
        for demand in mode.demands:
            own = Counter(
                seat.node for seat in seats if seat.pod_set == demand.pod_set and seat.node is not None
            )
            pods += solution.with_devices(demand, own.items()) or ()
            rest.append(demand._replace(pods=demand.pods - own.total()))
        open_to = solution.open_to(gang, stopped.cause if stopped else -1)
        numbers, home = [at for at, demand in enumerate(rest) if demand.pods], (mode.within, nodes[0])
        found = complete(solution, spec, replace(mode, demands=tuple(rest)), pods, numbers, home, open_to)
        if found and not solution.put(gang, (stopped or Change())._replace(pods=tuple(sorted(found)))):
            return True
    return False


def _place_small_movers(
    model: EvictionModel, values: list[int], seating: SeatChart, movers: list[int]
) -> bool:
    """Where the model has packed them, or else by best fit. Whole nodes are theirs only if opened."""
    solution, tree = model.solution, model.tree
    opened = {
        seat.node: seat.gang for seat in seating.seats if seat.pod_set is None and seat.node is not None
    }
    anywhere = ~solution.idle() | tree.mask(opened)
    takers = {gang: tree.mask([node]) for node, gang in opened.items() if solution.departures.get(node)}
    _follow_draws(model, values, movers, list(opened))
    left = [gang for gang in movers if not solution.decisions[gang].pods]
    left.sort(key=lambda gang: (gang not in takers, -model.problem.gangs[gang].milli))
    return all(place(solution, gang, inside=takers.get(gang, anywhere)) for gang in left)


def _follow_draws(model: EvictionModel, values: list[int], movers: list[int], opened: list[int]) -> None:
    """Of movers with one pod. The narrowest scopes go first, so that any GPUs of a wider one will do."""
    solution, left, drawn = model.solution, defaultdict(list), []
    for move in model.moves():
        if values[move.column] and move.victim in movers:
            pod_set, *others = model.problem.spec_of(move.victim, moved=True).pod_sets
            if pod_set.count == 1 and not others:
                left[SmallPod(pod_set.pod_type, move.reservations)].append(move)
    for draw in sorted(model.draws, key=lambda draw: draw.stage is None):
        for move in [one for one in left[draw.pod] if draw.stage in (None, one.stage)][: values[draw.column]]:
            left[draw.pod].remove(move)
            drawn.append((draw, move.victim))
    for draw, gang in sorted(drawn, key=lambda pair: pair[0].scope.bit_count()):
        wanted = draw.pod.pod_type.gpus
        for node in opened if draw.stage else [draw.node]:
            gpus = sum(islice(bits(solution.free_gpus(node) & draw.scope), wanted))
            if gpus.bit_count() == wanted and not solution.place(gang, ((0, node, gpus),)):
                break
