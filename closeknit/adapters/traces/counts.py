"""A number for each GPU type, in one line: Gavel's `4:0:0`, or `h100=64,a100=128`."""

import math
import re

from closeknit.models.errors import InputError, quoted

GAVEL_TYPES = ("v100", "p100", "k80")
MAX_GPUS = 10_000_000
MAX_TYPES = 64
_UNNAMED = re.compile(r"[-+0-9. ]*:[-+0-9.: ]*")
_NAMED = re.compile(r"[^=/\\]+=[^=/\\]*(?:[,;][^=/\\]+=[^=/\\]*)*[,;]?")


def are_counts(text: str) -> bool:
    """As against the name of a file."""
    return len(text) < 10_000 and bool(_UNNAMED.fullmatch(text) or _NAMED.fullmatch(text))


def parse_counts(text: str) -> dict[str, int]:
    """Types with no GPU are left out."""
    counts = _numbers(text)
    for gpu_type, count in counts.items():
        if count % 1 or count > MAX_GPUS:
            raise InputError(f"the {gpu_type} GPUs must be a whole number up to {MAX_GPUS:,}, not {count:g}")
    if not any(counts.values()):
        raise InputError("has no GPUs")
    return {gpu_type: int(count) for gpu_type, count in counts.items() if count}


def parse_prices(text: str) -> dict[str, float]:
    return _numbers(text)


def _numbers(text: str) -> dict[str, float]:
    if "=" in text:
        entries = [entry.partition("=")[::2] for entry in re.split("[,;]", text) if entry.strip()]
    elif len(cells := text.split(":")) == len(GAVEL_TYPES):
        entries = list(zip(GAVEL_TYPES, cells, strict=True))
    else:
        cause = f"must be like h100=64,a100=128, or like 4:0:0 for v100:p100:k80, not {quoted(text)}"
        raise InputError(cause)
    if len(entries) > MAX_TYPES:
        raise InputError(f"has more than the limit of {MAX_TYPES} GPU types", code="pastLimit")
    numbers: dict[str, float] = {}
    for name, cell in entries:
        gpu_type = name.strip().lower()
        if not gpu_type or not gpu_type.isprintable():
            raise InputError(f"{quoted(name)} is not the name of a GPU type")
        if gpu_type in numbers:
            raise InputError(f"names {quoted(gpu_type)} twice")
        try:
            numbers[gpu_type] = float(cell)
        except ValueError:
            numbers[gpu_type] = math.nan
        if not 0 <= numbers[gpu_type] < math.inf:
            raise InputError(f"{quoted(gpu_type)} needs a number of at least 0, not {quoted(cell.strip())}")
    return numbers
