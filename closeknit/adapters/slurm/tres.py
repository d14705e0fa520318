"""What a job of Slurm held in all, from its trackable resources: `cpu=8,gres/gpu:h100=2,mem=64G,node=1`."""

import re
from functools import lru_cache
from typing import NamedTuple

from closeknit.models.errors import quoted

_GPUS = re.compile(r"(?:gres[/:])?gpu(?::([^=]*?))?[=:]([0-9]{1,9})(?:\(.*)?")
_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,6})?)([KMGTP]?)")


class Tres(NamedTuple):
    gpus: int = 0
    gpu_types: tuple[str, ...] = ()
    nodes: int = 0
    cpus: int = 0
    memory: int = 0
    """Bytes."""


@lru_cache(maxsize=4096)
def parse_tres(text: str) -> Tres:
    """Raises `ValueError` with the cause."""
    if text.endswith("+"):
        raise ValueError(f"{quoted(text)} is cut short. Run sacct with -P.")
    gpus: dict[str | None, int] = {}
    amounts: dict[str, int] = {}
    for entry in map(str.strip, text.split(",")):
        name, _, amount = entry.partition("=")
        if match := _GPUS.fullmatch(entry):
            gpus[match[1]] = gpus.get(match[1], 0) + int(match[2])
        elif re.match(r"gres/gpu[=:]", entry):
            raise ValueError(f"{quoted(entry)} is not a count of GPUs")
        elif name in ("node", "cpu", "mem"):
            amounts[name] = _amount(entry, amount, "M" if name == "mem" else "")
    # Slurm lists GPUs in all, by type, or both. Types that it does not account for are only in the sum.
    typed = {kind: count for kind, count in gpus.items() if kind and count}
    total = gpus.get(None, sum(typed.values()))
    types = tuple(sorted(typed)) if sum(typed.values()) >= total else ()
    return Tres(total, types, *(amounts.get(name, 0) for name in ("node", "cpu", "mem")))


def _amount(entry: str, text: str, usual_unit: str) -> int:
    """sacct rounds to two decimals. The least that it can stand for keeps a whole node's memory in a node."""
    if not (match := _AMOUNT.fullmatch(text)):
        raise ValueError(f"{quoted(entry)} is not an amount")
    unit: int = 1024 ** " KMGTP".index(match[2] or usual_unit or " ")
    return max(0, int((float(match[1]) - 0.005 * ("." in match[1] and unit > 1)) * unit))
