"""Gavel's throughput tables: `file[GPU type]["('job type', GPUs)"][partner]`, in steps a second."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from closeknit.adapters.core import files, syntax
from closeknit.adapters.core.decode import decode
from closeknit.models.errors import InputError, Place, quoted
from closeknit.models.throughputs import MAX_RATE, MIN_RATE, JobKind, Throughputs

_SPREAD = "_unconsolidated"
_ALONE = ("null", None)
_KEY = re.compile(r"""\s*\(\s*u?(['"])(.+)\1\s*,\s*([1-9][0-9]{0,6})\s*\)\s*""")
_Table = dict[JobKind, dict[str, float]]


def read_throughputs(path: str | Path) -> Throughputs:
    text = decode(*files.load(path))
    documents = syntax.documents(text)
    if len(documents) != 1:
        raise InputError("must hold one table of throughputs", file=text.file)
    return documents[0].read(parse_throughputs)


def parse_throughputs(raw: object) -> Throughputs:
    solo: _Table = {}
    spread: _Table = {}
    paired: dict[JobKind, _Table] = {}
    for name, table in _mapping(raw, (), "GPU types").items():
        gpu_type = str(name).lower().removesuffix(_SPREAD)
        is_spread = gpu_type != str(name).lower()
        for key, entry in _mapping(table, (str(name),), "job types").items():
            place = (str(name), str(key))
            kind = _kind(key, place)
            entry = _mapping(entry, place, 'partners, with "null" for none')
            if not any(alone in entry for alone in _ALONE):
                raise InputError('has no "null" entry, which is its rate alone', place)
            for partner, rates in entry.items():
                at = (*place, str(partner))
                if partner in _ALONE:
                    (spread if is_spread else solo).setdefault(kind, {})[gpu_type] = _rate(rates, at)
                elif not is_spread:
                    _add_pair(paired, gpu_type, kind, _kind(partner, at), rates, at)
    if not solo:
        raise InputError("has no throughputs")
    return Throughputs(solo, paired, spread)


def _add_pair(
    paired: dict[JobKind, _Table], gpu_type: str, own: JobKind, other: JobKind, rates: Any, at: Place
) -> None:
    """A pair need be listed under only one of its members."""
    if not isinstance(rates, list) or len(rates) != 2:
        raise InputError("must be two rates: the job's own, and its partner's", at)
    if own.gpus != other.gpus:
        raise InputError("only jobs with the same number of GPUs can share them", at)
    paired.setdefault(own, {}).setdefault(other, {})[gpu_type] = _rate(rates[0], at)
    paired.setdefault(other, {}).setdefault(own, {}).setdefault(gpu_type, _rate(rates[1], at))


def _mapping(raw: object, place: Place, of: str) -> dict[Any, Any]:
    if not isinstance(raw, dict):
        raise InputError(f"must be a mapping of {of}", place)
    return raw


def _kind(key: object, place: Place) -> JobKind:
    if (kind := _parsed(str(key))) is None:
        raise InputError("must be a job type and its GPUs, written as ('ResNet-50', 4)", place)
    return kind


@lru_cache(maxsize=4096)
def _parsed(key: str) -> JobKind | None:
    match = _KEY.fullmatch(key) if len(key) < 1000 else None
    return JobKind(normalize("NFKC", match[2]), int(match[3])) if match else None


def _rate(raw: Any, place: Place) -> float:
    if isinstance(raw, str):
        with suppress(ValueError):
            raw = float(raw)
    if type(raw) not in (int, float) or not (raw == 0 or MIN_RATE <= raw <= MAX_RATE):
        raise InputError(f"a rate must be 0, or from {MIN_RATE:g} to {MAX_RATE:g}, not {quoted(raw)}", place)
    return float(raw)
