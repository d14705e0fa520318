"""The options that won on replayed traces. `simulate` and `bind` use them; docs/simulate.md has the evidence.

A single round has no future to wait for, so `solve` keeps the defaults of `Options`.
"""

from closeknit.models.round import Options

TUNED = Options(patience=1200, move_budget=256, min_runtime=600, starvation_after=8 * 3600)


def tuned(stated: Options) -> Options:
    """The tuned options, except where the user stated their own."""
    return TUNED.model_copy(update={name: getattr(stated, name) for name in stated.model_fields_set})
