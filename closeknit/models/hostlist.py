"""Slurm-style ranges of names, such as `rack[1-2]-n[01-16],login`."""

import math
import re
from collections.abc import Iterable
from itertools import groupby, product

from closeknit.models import expansion
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_NAME, MAX_NODES, LimitError

_ITEM = re.compile(r"(?:[^\[\],]|\[[^\[\]]*\])*+")
_BRACKETS = re.compile(r"\[([^\]]*)\]")
_RUN = re.compile(r"\s*([0-9]{1,18})\s*(?:-\s*([0-9]{1,18})\s*)?")


def expand(text: str, limit: int = MAX_NODES) -> list[str]:
    """Every name in a range. The size is checked before any name is made."""
    if len(text) <= MAX_NAME and limit > 0 and not any(sign in text for sign in "[],"):
        return [text]
    names: list[str] = []
    for item in _items(text):
        if "[" not in item and len(item) <= MAX_NAME and len(names) < limit:
            names.append(item)
            continue
        pieces = _BRACKETS.split(item)
        groups = [_runs(group, text) for group in pieces[1::2]]
        digits = sum(max(max(width, len(str(run[-1]))) for run, width in runs) for runs in groups)
        if sum(map(len, pieces[::2])) + digits > MAX_NAME:
            raise ValueError(f"{quoted(text)} has a name of more than {MAX_NAME} characters")
        count = math.prod(sum(len(run) for run, _ in runs) for runs in groups)
        if len(names) + count > limit:
            raise LimitError(f"{quoted(text)} takes the round past its limit of {MAX_NODES:,} nodes")
        expansion.charge(count)
        choices = [[piece] for piece in pieces]
        choices[1::2] = [[f"{n:0{width}}" for run, width in runs for n in run] for runs in groups]
        names += map("".join, product(*choices))
    if not names:
        raise ValueError(f"{quoted(text)} names nothing")
    return names


def _items(text: str) -> Iterable[str]:
    if "[" not in text and "]" not in text:
        yield from filter(None, map(str.strip, text.split(",")))
        return
    at = 0
    while at < len(text):
        match = _ITEM.match(text, at)
        assert match is not None  # the pattern also matches nothing
        if text[match.end() : match.end() + 1] not in ("", ","):
            raise ValueError(f"the brackets of {quoted(text)} do not pair up")
        if match[0].strip():
            yield match[0].strip()
        at = match.end() + 1


def _runs(group: str, text: str) -> list[tuple[range, int]]:
    runs = []
    for part in group.split(","):
        match = _RUN.fullmatch(part)
        if not match:
            raise ValueError(f"{quoted(part)} in {quoted(text)} is not a number, or a range such as 01-16")
        run = range(int(match[1]), int(match[2] or match[1]) + 1)
        if not run:
            raise ValueError(f"the range {part.strip()} in {quoted(text)} runs backwards")
        runs.append((run, len(match[1])))
    return runs


def compress(names: Iterable[str]) -> str:
    """The range that expands to these names, in this order."""

    def stem(name: str) -> str:
        prefix = name.rstrip("0123456789")
        return prefix if 0 < len(name) - len(prefix) <= 18 else f"{name},"

    items = []
    for prefix, group in groupby(names, stem):
        alike = list(group)
        if len(alike) == 1 or prefix.endswith(","):
            items += alike
            continue
        runs: list[list[str]] = []
        for digits in (name[len(prefix) :] for name in alike):
            if runs and digits == f"{int(runs[-1][-1]) + 1:0{len(runs[-1][0])}}":
                runs[-1][1:] = [digits]
            else:
                runs.append([digits])
        items.append(f"{prefix}[{','.join('-'.join(run) for run in runs)}]")
    return ",".join(items)


def brief(names: Iterable[str]) -> str:
    """For a person: also `n[1-4].example.org`, which not every reader of ranges takes."""

    def domain(name: str) -> str:
        is_plain = name[-1:].isalpha() and name[0] != "." and not any(sign in name for sign in "[], ")
        return "".join(name.partition(".")[1:]) if is_plain else ""

    items = []
    for suffix, group in groupby(names, domain):
        hosts = compress(name.removesuffix(suffix) for name in group)
        items += [item + suffix for item in _items(hosts)] if suffix else [hosts]
    return ",".join(items)
