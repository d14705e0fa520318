"""Where each gang stands before any plan: what it holds, what it lacks, and when its turn comes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from closeknit.models import Gang, Pod, Reservation, Round
from closeknit.models.document import once_each
from closeknit.models.steps import REST, WITHIN_QUOTA, Stage
from closeknit.state.gangs.age import counts_ages, min_runtime_left
from closeknit.state.gangs.minimum import by_role, held_pods, minimum_of, need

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
    min_runtime_left: float
    """The seconds until it may be evicted."""
    quota_models: frozenset[str] | None = None
    """Under a quota by model, those in which it is within quota."""
    backs_off: bool = False
    """It has just been evicted, and evicts nobody."""

    @property
    def past_min_runtime(self) -> bool:
        return not self.min_runtime_left

    def put_within_quota(self, models: frozenset[str] | None) -> None:
        self.stage, self.quota_models = Stage(WITHIN_QUOTA, self.stage.urgency), models
        self.turn = (self.stage, *self.turn[1:])


def gang_standings(round: Round, gangs: Mapping[str, Gang]) -> dict[str, GangStanding]:
    """With every gang in the second group, until quotas are counted."""
    options, up, ages_count = round.options, round.nodes_up(), counts_ages(round)
    stages = {priority: Stage(REST, -priority) for priority in {gang.priority for gang in gangs.values()}}
    standings, least = {}, once_each(minimum_of)
    state: State
    for gang in gangs.values():
        stage, waited = stages[gang.priority], gang.waited
        turn: tuple[Stage, int, float] = stage, _OTHER, 0
        starving = patient = False
        if held := gang.placement:
            held, state = held_pods(gang, up), "running"
            needed, held_gpus, is_short = 0, 0, False
            for role, count in by_role(gang, held):  # in one pass, since this runs for every gang
                held_gpus += count * role.milli_gpus
                is_short |= count < role.minimum
            if is_short:
                needed = need(gang, held)
                overdue = waited >= options.repair_timeout if gang.overdue is None else gang.overdue
                state, turn = "overdue" if held and overdue else "broken", (stage, _BROKEN, -waited)
        else:
            state, needed, held_gpus = "waiting", least(gang.roles), 0
            if starving := waited >= options.starvation_after:
                turn = stage, _STARVING, -waited
            else:
                patient = waited < options.patience_of(gang)
        young_for = min_runtime_left(gang, options, ages_count) if held else 0
        standings[gang.name] = GangStanding(
            held, state, starving, patient, needed, held_gpus, stage, turn, gang.queue or "", young_for
        )
    for one in round.reservations:
        own = standings.get(one.gang)
        if own and own.state == "waiting":
            own.backs_off = backs_off(gangs[one.gang], one)
    return standings


def backs_off(gang: Gang, own: Reservation) -> bool:
    """Of a waiting gang: a plan has stopped it so lately that it evicts nobody."""
    return own.evicts_after is not None and (gang.waited < own.evicts_after or not gang.waited)
