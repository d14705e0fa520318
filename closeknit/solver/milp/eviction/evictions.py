"""A gang is evicted only by right, for a gang that uses its room, and within the round's budgets."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise

from closeknit.models.steps import Stage
from closeknit.numerics.integer_program import Terms, minus, total
from closeknit.solver.milp.eviction.capacity import has_one_holder, taken
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.variables import EvictionColumn, GangColumns
from closeknit.solver.problem.data import BorrowedQuotaData
from closeknit.solver.rules import disruption
from closeknit.solver.rules.moves import moved_and_started
from closeknit.solver.rules.preemption import reclaimed, shares_a_limit, to_borrowers
from closeknit.solver.rules.protected_gpus import survives
from closeknit.solver.state.losses import foreign_borrowings, is_borrower, protections_against


def evict_once(model: EvictionModel) -> None:
    """Whole, or by runs of extras."""
    for victim, own in model.evictions.items():
        data = model.problem.gangs[victim]
        whole = total(one.column for one in own if is_whole(model, one))
        model.program.at_most(whole, 1)
        for runs, spare in data.spares:
            parts = [one for one in own if one.positions in runs and not is_whole(model, one)]
            for run in runs:
                alike = total(one.column for one in parts if one.positions == run)
                model.program.at_most([*whole, *alike], 1)
            model.program.at_most([(one.column, len(one.positions)) for one in parts], spare)


def is_whole(model: EvictionModel, eviction: EvictionColumn) -> bool:
    return len(eviction.positions) == len(model.problem.gangs[eviction.victim].held)


def lost(model: EvictionModel, eviction: EvictionColumn) -> int:
    held = model.problem.gangs[eviction.victim].held
    return sum(held[position].milli for position in eviction.positions)


def use_the_room(model: EvictionModel) -> None:
    """A victim with nodes of its own, in one leaf, needs a pod there that no other victim counts on."""
    problem, program, path = model.problem, model.program, model.tree.path[model.tree.leaf]
    pods = {gang: model.held(gang, model.tree.leaf, range(len(gang.pods))) for gang in model.gangs.values()}
    preempted: dict[tuple[int, Stage], dict[tuple[GangColumns, ...], Terms]] = defaultdict(dict)
    evicted: dict[tuple[int, Stage], Terms] = defaultdict(list)
    for victim, own in model.evictions.items():
        data = problem.gangs[victim]
        domains = {path[pod.node] for pod in data.held}
        alone = len(domains) == 1 and all(_is_alone(model, victim, pod.node) for pod in data.held)
        for one in own:
            flag, key = [(one.column, 1)], (min(domains), one.stage)
            frees_a_limit = not one.moves and shares_a_limit(problem, one.causes[0].data, data)
            if frees_a_limit or (one.moves and not alone):
                program.at_most([*flag, *((gang.started, -1) for gang in one.causes)], 0)
            if frees_a_limit:
                continue
            if alone and is_whole(model, one):
                evicted[key] += flag
                if not one.moves:
                    preempted[key].setdefault(one.causes, []).extend(flag)
            elif not one.moves:
                near = (column for g in one.causes for at in domains for _, column in pods[g].get(at, ()))
                program.at_most([*flag, *minus(total(near))], 0)
    for (domain, _), by_causes in preempted.items():
        every = frozenset(gang for causes in by_causes for gang in causes)
        for gangs in dict.fromkeys([*map(frozenset, by_causes), every]):
            flags = [flag for causes, own in by_causes.items() if gangs.issuperset(causes) for flag in own]
            near = (column for g in pods if g in gangs for _, column in pods[g].get(domain, ()))
            program.at_most([*flags, *minus(total(near))], 0)
    takers = _takers(model)
    for key, flags in evicted.items():
        program.at_most([*flags, *minus(takers[key])], 0)


def _is_alone(model: EvictionModel, victim: int, node: int) -> bool:
    outside = model.scope.nodes is not None and not model.scope.nodes[node]
    return outside or (
        has_one_holder(model, node) and all(one.gang == victim for one in model.bins.holders[node])
    )


def _takers(model: EvictionModel) -> dict[tuple[int, Stage], Terms]:
    """By leaf and stage, at least the emptied nodes that get a pod."""
    bins, takers = model.bins, defaultdict[tuple[int, Stage], Terms](list)
    for (bin, stage), terms in taken(model).items():
        takers[bins.leaf(bin), stage] += terms
    for gang in model.gangs.values():
        gpuless = [at for at, one in enumerate(gang.spec.pod_sets) if not one.pod_type.gpus]
        for domain, held in model.held(gang, model.tree.leaf, gpuless).items():
            takers[domain, gang.data.stage] += total(column for _, column in held)
    for move in model.moves() if model.scope.proves else ():
        pod_sets = model.problem.spec_of(move.victim, moved=True).pod_sets
        if pods := sum(one.count for one in pod_sets if not one.pod_type.gpus):
            for domain in range(model.tree.count[model.tree.leaf]):
                takers[domain, move.stage].append((move.column, pods))
    return takers


def take_only_what_is_borrowed(model: EvictionModel) -> None:
    """With the smallest victim given back, the queue still borrows."""
    problem, program, settled = model.problem, model.program, reclaimed(model.solution)
    losses: dict[BorrowedQuotaData, list[EvictionColumn]] = defaultdict(list)
    for one in model.preemptions():
        for borrowing in foreign_borrowings(problem, one.causes[0].data, problem.gangs[one.victim]):
            losses[borrowing].append(one)
    for borrowing, own in losses.items():
        before, amounts = settled.get(borrowing, []), [(one.column, lost(model, one)) for one in own]
        if borrowing.least_need is not None:
            to_others = [
                term for term, one in zip(amounts, own, strict=True) if is_borrower(one.causes[0].data)
            ]
            program.at_most(to_others, borrowing.borrowed + borrowing.least_need - to_borrowers(before) - 1)
        left = borrowing.borrowed - sum(one.milli for one in before) - 1
        by_claim: dict[int, dict[int, Terms]] = defaultdict(lambda: defaultdict(list))
        for one in own:
            data = problem.gangs[one.victim]
            claim = data.minimum if is_whole(model, one) else data.milli
            claim = min([claim, *(loss.claim for loss in before)])
            by_claim[claim][one.victim if is_whole(model, one) else -1 - one.column].append((one.column, 1))
        claims = sorted(by_claim)
        if sum(problem.gangs[victim].milli for victim in {one.victim for one in own}) <= left + claims[0]:
            continue
        previous = None
        for smaller, claim in pairwise(claims):
            flag = program.column(("spares", borrowing.queue, borrowing.model, claim))  # every smaller claim
            amounts.append((flag, smaller - claim))
            for flags in by_claim[smaller].values():
                program.at_most([*flags, (flag, 1)], 1)
            if previous is not None:
                program.at_most([(flag, 1), (previous, -1)], 0)
            previous = flag
        if left + claims[-1] < 0:  # not even by the largest claim
            program.at_most(total(one.column for one in own), 0)
        else:
            program.at_most(amounts, left + claims[0])


def keep_protected_gpus(model: EvictionModel) -> None:
    problem, program = model.problem, model.program
    losses: dict[int, dict[int, list[EvictionColumn]]] = defaultdict(lambda: defaultdict(list))
    for one in model.preemptions():
        data = problem.gangs[one.victim]
        for number in protections_against(problem, one.causes[0].data, data.quota.protections):
            if is_whole(model, one):
                losses[number][data.minimum].append(one)
    for number, by_size in losses.items():
        protection, filled = problem.protections[number], Terms()
        settled = Counter(model.solution.protected_losses.get(number, {}).values())
        at_risk = Counter({size: len({one.victim for one in own}) for size, own in by_size.items()})
        if survives(protection, tuple(sorted((settled + at_risk).elements()))):
            continue
        for size, count in protection.sizes:
            filling = program.column(("fills", number, size), count - settled[size])
            program.at_most(
                [(filling, 1), *total(one.column for one in by_size[size])], count - settled[size]
            )
            filled.append((filling, size))
        program.equal(filled, protection.gpus)


def keep_within_budgets(model: EvictionModel) -> None:
    problem, program = model.problem, model.program
    for budget, pods in enumerate(disruption.left(model.solution)):
        stopped = [
            (one.column, sum(problem.gangs[victim].held[at].role in roles for at in one.positions))
            for victim, own in model.evictions.items()
            if (roles := dict(problem.gangs[victim].budgets).get(budget))
            for one in own
        ]
        program.at_most(stopped, max(0, pods))
    moved = [(move.column, problem.gangs[move.victim].milli or 1000) for move in model.moves()]
    program.at_most(moved, model.move_budget)
    if moved:
        earlier, started = moved_and_started(model.solution)
        program.at_most([*moved, *minus(_started_by_moves(model))], max(0, started - earlier))


def _started_by_moves(model: EvictionModel) -> Terms:
    """As far as the move budget could tell."""
    program, started = model.program, Terms()
    by_causes = defaultdict(list)
    for move in model.moves():
        by_causes[move.causes].append((move.column, -1))
    for causes, moves in by_causes.items():
        helped = [program.column(("helped", gang.number)) for gang in causes]
        program.at_most([*total(helped), *moves], 0)
        for gang, flag in zip(causes, helped, strict=True):
            program.at_most([(flag, 1), (gang.started, -1)], 0)
            started.append((flag, min(model.problem.move_budget, max(1000, gang.spec.most_milli))))
    return started


ROWS: list[Callable[[EvictionModel], None]] = [
    evict_once,
    use_the_room,
    take_only_what_is_borrowed,
    keep_protected_gpus,
    keep_within_budgets,
]
