"""A slowdown by level, whose levels go by the names that users type."""

from collections.abc import Callable, Mapping

from closeknit.models.slowdown import Slowdown


def in_levels(stated: Slowdown, called: Callable[[str], str | None], warn: Callable[[str], None]) -> Slowdown:
    """It is only a preference, so a level that the cluster lacks holds no gang up."""
    if not isinstance(stated, Mapping):
        return stated
    levels = {name: called(name) for name in stated}
    for name in (name for name, level in levels.items() if level is None):
        warn(f"the slowdown at {name} is not heeded: the network has no such level")
    return {level: stated[name] for name, level in levels.items() if level}
