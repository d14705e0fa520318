"""People write `H100` where a cluster says `NVIDIA-H100-80GB-HBM3`."""

import re
from collections.abc import Collection, Iterable

_MIG_PROFILE = re.compile(r"[0-9]g\.[0-9]+gb")


def models_called(name: str, models: Iterable[str]) -> list[str]:
    """The model of that name, or else those that have its words: `H100` finds `NVIDIA-H100-80GB-HBM3`."""
    models, wanted = sorted(models), _words(name)
    if name in models:
        return [name]
    return [model for model in models if wanted and wanted <= _words(model)] or [name]


def models_of_type(kind: str, models: Collection[str]) -> list[str]:
    """A type of Slurm may also say more than the cluster: `nvidia_h100_80gb_hbm3` finds `H100`."""
    words = _words(kind)
    if same := sorted(model for model in models if _words(model) == words):
        return same
    called = models_called(kind, models)
    if called != [kind] or _MIG_PROFILE.search(kind):
        return called
    within = [model for model in models if _words(model) and _words(model) <= words]
    return sorted(one for one in within if not any(_words(one) < _words(other) for other in within)) or called


def _words(model: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", model.lower()))
