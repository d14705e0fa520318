"""Where each gang stands before any plan: what it holds, what it lacks, and when its turn comes."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from closeknit.models import Gang, Pod, Round
from closeknit.models.steps import REST, WITHIN_QUOTA, Stage

State = Literal["waiting", "broken", "overdue", "running"]
_BROKEN, _STARVING, _OTHER = range(3)


@dataclass(slots=True)
class GangStanding:
    """GPUs are in thousandths."""

    held: tuple[Pod, ...]
    state: State
    starving: bool
    patient: bool
    need: int
    held_gpus: int
    stage: Stage
    turn: tuple[Stage, int, float]
    """Smaller goes first."""
    queue: str
    """Empty for a gang that names none."""
    seasoned: bool
    """It is past `minRuntime`."""
    quota_models: frozenset[str] | None = None
    """Under a quota by model, those in which it is within quota."""
    backs_off: bool = False
    """It has just been evicted, and evicts nobody."""

    def put_within_quota(self, models: frozenset[str] | None) -> None:
        self.stage, self.quota_models = Stage(WITHIN_QUOTA, self.stage.urgency), models
        self.turn = (self.stage, *self.turn[1:])


def gang_standings(round: Round, nodes: Container[str]) -> dict[str, GangStanding]:
    """With every gang in the second group, until quotas are counted."""
    options = round.options
    starves, patience = options.starvation_after, options.patience
    stages = {priority: Stage(REST, -priority) for priority in {gang.priority for gang in round.gangs}}
    standings = {}
    state: State
    for gang in round.gangs:
        stage, waited = stages[gang.priority], gang.waited
        turn: tuple[Stage, int, float] = stage, _OTHER, 0
        held = gang.placement
        starving = patient = False
        need = held_gpus = 0
        if held:
            for pod in held:
                if pod.node not in nodes:
                    held = tuple(pod for pod in gang.placement if pod.node in nodes)
                    break
            whole, need, held_gpus = _count(gang, held)
            state = "running"
            if not whole:
                state = "overdue" if held and waited >= options.repair_timeout else "broken"
                turn = stage, _BROKEN, -waited
        else:
            state = "waiting"
            for role in gang.roles:
                need += role.minimum * role.milli_gpus
            if waited >= starves:
                starving, turn = True, (stage, _STARVING, -waited)
            else:
                own = gang.topology.patience
                patient = waited < (patience if own is None else own)
        ran_for = gang.ran_for
        seasoned = ran_for is None or ran_for >= options.min_runtime_of(gang)
        standings[gang.name] = GangStanding(
            held, state, starving, patient, need, held_gpus, stage, turn, gang.queue or "", seasoned
        )
    waits = {gang.name: gang.waited for gang in round.gangs} if round.reservations else {}
    for reservation in round.reservations:
        own_standing, after = standings.get(reservation.gang), reservation.evicts_after
        if own_standing and own_standing.state == "waiting" and after is not None:
            own_standing.backs_off = waits[reservation.gang] < after or not waits[reservation.gang]
    return standings


def _count(gang: Gang, held: tuple[Pod, ...]) -> tuple[bool, int, int]:
    """Whether it holds its minimum, its need, and its GPUs."""
    roles = gang.roles
    counts = Counter(pod.role for pod in held) if len(roles) > 1 else None
    whole, need, gpus = True, 0, 0
    for role in roles:
        count, each, minimum = counts[role.name] if counts else len(held), role.milli_gpus, role.minimum
        gpus += count * each
        if count < minimum:
            whole = False
            need += (minimum - count) * each
    return whole, need, gpus
