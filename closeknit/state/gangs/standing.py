"""Where each gang stands before any plan: what it holds, what it lacks, and when its turn comes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from closeknit.models import Gang, Pod, Round
from closeknit.models.steps import REST, WITHIN_QUOTA, Stage
from closeknit.state.gangs.minimum import held_pods, minimum_gpus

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


def gang_standings(round: Round, gangs: Mapping[str, Gang]) -> dict[str, GangStanding]:
    """With every gang in the second group, until quotas are counted."""
    options, up = round.options, round.nodes_up()
    stages = {priority: Stage(REST, -priority) for priority in {gang.priority for gang in gangs.values()}}
    standings = {}
    state: State
    for gang in gangs.values():
        stage, waited = stages[gang.priority], gang.waited
        turn: tuple[Stage, int, float] = stage, _OTHER, 0
        starving = patient = False
        if held := gang.placement:
            held, state = held_pods(gang, up), "running"
            whole, need, held_gpus = _count(gang, held)
            if not whole:
                overdue = waited >= options.repair_timeout if gang.overdue is None else gang.overdue
                state, turn = "overdue" if held and overdue else "broken", (stage, _BROKEN, -waited)
        else:
            state, need, held_gpus = "waiting", minimum_gpus(gang), 0
            if starving := waited >= options.starvation_after:
                turn = stage, _STARVING, -waited
            else:
                patient = waited < options.patience_of(gang)
        ran_for = gang.ran_for
        seasoned = ran_for is None or ran_for >= options.min_runtime_of(gang)
        standings[gang.name] = GangStanding(
            held, state, starving, patient, need, held_gpus, stage, turn, gang.queue or "", seasoned
        )
    for one in round.reservations:
        own = standings.get(one.gang)
        if own and own.state == "waiting" and one.evicts_after is not None:
            own.backs_off = gangs[one.gang].waited < one.evicts_after or not gangs[one.gang].waited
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
