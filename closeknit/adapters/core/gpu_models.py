"""People write `H100` where a cluster says `NVIDIA-H100-80GB-HBM3`."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator

from closeknit.adapters.core.source import InputWarning
from closeknit.models import Round
from closeknit.models.errors import quoted

_MOST_NAMES = 20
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


def warn_of_short_names(round: Round) -> None:
    """A round names models exactly, so a limit or a speed under a short name would count for nothing."""
    named = dict(_named(round))
    if not named:
        return
    fitted = [*(machine.gpus for machine in round.machines.values()), *(node.gpus for node in round.nodes)]
    models = {gpu.model for gpus in fitted for gpu in gpus or () if gpu.model}
    for name in [name for name in named if name not in models][:_MOST_NAMES]:
        if (meant := models_called(name, models)) != [name]:
            cause = (
                f"no GPU has the model {quoted(name)}. Did you mean {' or '.join(map(quoted, meant[:4]))}?"
            )
            warnings.warn(f"{named[name]}: {cause}", InputWarning, stacklevel=2)


def _named(round: Round) -> Iterator[tuple[str, str]]:
    for gang in round.gangs:
        for name in gang.throughput:
            yield name, f"the throughput of gang {gang.name}"
    for queue in round.queues:
        for field, amount in (("quota", queue.quota), ("limit", queue.limit)):
            for name in amount if isinstance(amount, dict) else ():
                yield name, f"the {field} of queue {queue.name}"
