"""Which gangs `minRuntime` protects. One of unknown age may have only just started, and is taken to have."""

from closeknit.models import Gang, Options, Round
from closeknit.models.limits import MAX_SECONDS


def counts_ages(round: Round) -> bool:
    """If not, it is a still picture, in which the default `minRuntime` would forbid every eviction."""
    aged = (gang.ran_for is not None for gang in round.gangs if gang.placement)
    return round.options.states_min_runtime or any(aged)


def min_runtime_left(gang: Gang, options: Options, ages_count: bool) -> float:
    """The seconds until it may be evicted. `ages_count` is `counts_ages` of its round."""
    if gang.ran_for is None and not ages_count and not gang.min_runtime:
        return 0
    return max(0, options.min_runtime_of(gang) - (gang.ran_for or 0))


def old_enough(gang: Gang) -> Gang:
    """For a question that heeds no `minRuntime`, nor any work that is lost beyond a stated checkpoint."""
    return gang.replace(ran_for=MAX_SECONDS, since_checkpoint=gang.since_checkpoint or 0)
