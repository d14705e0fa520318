"""The options that won on replayed traces. `simulate` and `bind` use them.

`solve` keeps the defaults of `Options`.
"""

from closeknit import defaults
from closeknit.models.options import Options
from closeknit.models.round import Round

TUNED = Options(
    move_budget=defaults.MOVE_BUDGET,
    min_runtime=defaults.MIN_RUNTIME,
    starvation_after=defaults.STARVATION_AFTER,
)


def tuned(stated: Options) -> Options:
    """The tuned options, except where the user stated their own."""
    return TUNED.model_copy(update={name: getattr(stated, name) for name in stated.model_fields_set})


def with_options(round: Round, **given: object) -> Round:
    """Those that are not `None` take the place of its own."""
    stated = {name: value for name, value in given.items() if value is not None}
    return round.with_options(**stated)
