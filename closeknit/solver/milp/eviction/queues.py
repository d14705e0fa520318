"""The queues' limits, and their fair shares."""

from collections import Counter, defaultdict
from collections.abc import Callable

from closeknit.models.steps import Measure, Stage
from closeknit.numerics.integer_program import Terms, minus, times
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.objectives.fairness import placed_needs
from closeknit.solver.problem.data import QueueLimit
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.state.usage import has_flavor, held_toward, of_one_pod


def keep_within_limits(model: EvictionModel) -> None:
    problem, program = model.problem, model.program
    placed: dict[int, Terms] = defaultdict(list)
    freed: dict[int, Terms] = defaultdict(list)
    for gang in model.gangs.values():
        for number in gang.data.caps:
            for each, size in zip(_toward(problem.caps[number], gang.spec), gang.sizes, strict=True):
                placed[number] += times(each, size)
    for victim, own in model.evictions.items():
        data = problem.gangs[victim]
        for number in data.caps:
            cap = problem.caps[number]
            for one in own:
                stopped = [data.held[position] for position in one.positions]
                freed[number].append((one.column, held_toward(problem, cap, data, stopped)))
                if one.moves and (spec := data.full_spec):
                    pods = zip(_toward(cap, spec), spec.least, strict=True)
                    placed[number].append((one.column, sum(each * count for each, count in pods)))
    for number, terms in placed.items():
        cap = problem.caps[number]
        if not cap.binds:
            continue
        left = cap.room - model.solution.cap_used[number]
        if left >= 0:
            program.at_most([*terms, *minus(freed[number])], left)
            continue
        adds = program.column(("adds", number))  # it may stay exceeded while nothing is placed toward it
        program.at_most([*terms, *minus(freed[number]), (adds, -left)], 0)
        for column, amount in terms:
            if amount:
                program.at_most([(column, 1), (adds, -program.limits[column])], 0)


def _toward(cap: QueueLimit, spec: GangSpec) -> list[int]:
    """What one pod of each set is sure to count."""
    return [
        of_one_pod(cap, one.pod_type) * (cap.model is None and has_flavor(cap, spec, spec.open_flavors, at))
        for at, one in enumerate(spec.pod_sets)
    ]


def credit_fair_shares(model: EvictionModel) -> None:
    """Of all placed gangs, also those outside the scope: it takes from the share of their later stages."""
    if not model.problem.fairness:
        return
    program, settled = model.program, placed_needs(model.solution)
    asking: dict[int, dict[Stage, Terms]] = defaultdict(lambda: defaultdict(list))
    for gang in model.gangs.values():
        if gang.spec.need:
            asking[gang.data.queue][gang.data.stage].append((gang.started, gang.spec.need))
    for queue in sorted({*asking, *settled}):
        room, earlier = model.problem.queues[queue].room, Terms()
        for stage in sorted({*asking[queue], *settled[queue]}):
            own, counts, fair = asking[queue][stage], Counter(settled[queue][stage]), Terms()
            for need in sorted({*counts, *(need for _, need in own)}):
                alike = [(column, -1) for column, size in own if size == need]
                if need <= room:
                    column = program.column(("fair", queue, stage, need), counts[need] + len(alike))
                    program.at_most([(column, 1), *alike], counts[need])
                    fair.append((column, need))
            over = program.most(earlier) - room
            if fair and over > 0:  # earlier stages may take more than the share, and then nothing counts
                void = program.column(("void", queue, stage))
                program.at_most([*fair, (void, room)], room)
                program.at_most([*fair, *earlier, (void, -over)], room)
            elif fair:
                program.at_most([*fair, *earlier], room)
            model.charge(stage, Measure.FAIRNESS, minus(fair))
            room, earlier = room - sum(settled[queue][stage]), earlier + own


ROWS: list[Callable[[EvictionModel], None]] = [keep_within_limits, credit_fair_shares]
