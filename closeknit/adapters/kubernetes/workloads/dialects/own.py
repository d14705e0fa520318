"""The annotations of closeknit itself, for what no other dialect can say."""

from functools import partial

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.nodes.network.slowdown import in_levels
from closeknit.adapters.kubernetes.objects import time_sharing
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect
from closeknit.models import Spares
from closeknit.models.errors import quoted, unknown
from closeknit.models.slowdown import Slowdown, parse_slowdown

_PREFIX = "closeknit.io/"
_OF_GANG = ("movable", "preemptible", "duration", "slowdown")
_OF_TOPOLOGY = ("patience", "balance")
_CHECKPOINTED = "checkpointed"
_OF_ROLE = {
    "gpu-memory": "gpuMemory",
    "gpu-models": "gpuModels",
    "mix-models": "mixModels",
    "locality": "locality",
}
_KNOWN = (*_OF_GANG, *_OF_TOPOLOGY, *_OF_ROLE, *time_sharing.KEYS, "spares", "throughput", _CHECKPOINTED)
_WRITTEN = ("gang", "role", "index", "rank", "gpus", "nics", "devices", "gpu-choice", "machine", "fabric")
"""What closeknit writes on objects, or reads on other kinds."""


def _pairs(key: str, text: str) -> dict[str, str]:
    """`H100=3.1, A100=1`, or the same as JSON or YAML."""
    items = [item.replace(":", "=").split("=") for item in text.strip("{} \n").split(",") if item.strip()]
    if any(len(item) != 2 for item in items):
        raise ValueError(f"{_PREFIX}{key} must be such as a=1,b=2, not {quoted(text)}")
    return {name.strip(" \n\"'"): value.strip(" \n\"'") for name, value in items}


def _models(draft: Draft, name: str) -> list[str]:
    return draft.tracker.ask(draft.tracker.cluster.models_called, name.strip())


def _speeds(draft: Draft, text: str) -> dict[str, str]:
    """Where two names find one model, the longer one counts."""
    stated = sorted(_pairs("throughput", text).items(), key=lambda pair: len(pair[0]))
    return {model: speed for name, speed in stated for model in _models(draft, name)}


def _last_checkpoint(draft: Draft) -> float | None:
    """Any one pod may note it. A time that cannot be read is no reason to hold the gang up."""
    key = _PREFIX + _CHECKPOINTED
    stated = {draft.marks.get(key), *(pod.annotations.get(key) for pod in draft.pods)}
    for text in sorted(text for text in stated if text and moment(text) is None):
        draft.warn(f"{key} must be a time such as 2026-03-01T12:00:00Z, not {quoted(text)}")
    return max(filter(None, map(moment, stated)), default=None)


def _ask_for_spares(draft: Draft, text: str) -> None:
    try:
        spares = Spares.spelled(text)
    except ValueError as error:
        raise ValueError(f"{_PREFIX}spares {error}") from None
    key = spares.level and draft.tracker.ask(draft.tracker.cluster.level_called, spares.level)
    level = draft.level(key, True, _PREFIX + "spares") if key else None
    if level or not key:
        draft.fields["spares"] = {"count": spares.count, "level": level and level.name}


def _slowdown(draft: Draft, text: str) -> Slowdown:
    try:
        stated = parse_slowdown(text)
    except ValueError as error:
        raise ValueError(f"{_PREFIX}slowdown: {error}") from None
    return in_levels(stated, partial(draft.tracker.ask, draft.tracker.cluster.main_level_called), draft.warn)


def _describe(draft: Draft) -> None:
    stated = {key: value for pod in reversed(draft.pods) for key, value in pod.annotations.items()}
    terms = {}
    for full, value in (stated | draft.marks).items():
        if (key := full.removeprefix(_PREFIX)) == full or key in _WRITTEN:
            continue
        if key not in _KNOWN:
            draft.warn(cause := unknown("annotation", key, _KNOWN))
            draft.wait(f"{full} is not understood: there is {cause}")
        elif key == _CHECKPOINTED:
            draft.checkpointed = _last_checkpoint(draft)
        elif key in time_sharing.KEYS:
            terms[key] = value
        elif key == "spares":
            _ask_for_spares(draft, value)
        elif key == "slowdown":
            draft.fields[key] = _slowdown(draft, value)
        elif key in _OF_TOPOLOGY:
            draft.topology[key] = value
        elif key not in _OF_ROLE:
            draft.fields[key] = _speeds(draft, value) if key == "throughput" else value
    draft.terms = time_sharing.terms_of(terms)
    if draft.terms:  # its pods take their turns together
        draft.is_loose = False
    elif terms and "time-share" not in terms:
        draft.warn(f"{_PREFIX}{min(terms)} is of no use without {_PREFIX}time-share")
    for key in ("movable", "preemptible"):
        if draft.fields.get(key) in ("false", "False"):
            draft.fields[key] = False
    for key, field in _OF_ROLE.items():
        for pod in draft.pods:
            if text := draft.mark_of(pod, _PREFIX + key):
                names = text.split(",") if key == "gpu-models" else ()
                models = list(dict.fromkeys(model for name in names for model in _models(draft, name)))
                value_of = {"gpu-models": models, "locality": key == "locality" and _pairs(key, text)}
                draft.ask_of(pod, **{field: value_of.get(key, text)})


DIALECT = Dialect((_PREFIX,), describe=_describe)
