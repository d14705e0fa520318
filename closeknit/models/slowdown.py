"""What spreading costs a gang: the share by which its run time grows at a level where it has excess hops."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import PlainValidator

from closeknit.models.errors import InputError
from closeknit.models.units import parse_share

_AT_LEAVES, _ELSEWHERE = 0.03, 0.06
"""Where none is stated. docs/concepts.md has the evidence."""

Slowdown = float | Mapping[str, float]
"""One share for every level, or one for each level that has any."""


def parse_slowdown(value: object) -> Slowdown:
    """From `5%`, `0.05`, `leaf=3%,spine=10%` or a mapping."""
    if isinstance(value, str) and "=" in value:
        value = {
            level.strip(): share for level, _, share in (one.rpartition("=") for one in value.split(","))
        }
    if not isinstance(value, Mapping):
        return parse_share(value)
    shares = {}
    for level, share in value.items():
        try:
            shares[str(level)] = parse_share(share)
        except ValueError as error:
            raise InputError(str(error), (str(level),)) from None
    return shares


StatedSlowdown = Annotated[
    float | dict[str, float],
    PlainValidator(parse_slowdown, json_schema_input_type=float | str | dict[str, float | str]),
]


def named_levels(slowdown: Slowdown | None) -> list[str]:
    return list(slowdown) if isinstance(slowdown, Mapping) else []


def by_level(levels: Sequence[str], cluster: Slowdown | None, gang: Slowdown | None = None) -> list[float]:
    """`levels` end in that of the nodes. A gang's own goes first, then the cluster's, then the default."""
    shares = [_ELSEWHERE] * len(levels)
    if len(levels) > 1:
        shares[-2] = _AT_LEAVES
    for stated, others in (cluster, [0.0] * len(levels)), (gang, shares):
        if isinstance(stated, Mapping):
            shares[:] = [stated.get(level, other) for level, other in zip(levels, others, strict=True)]
        elif stated is not None:
            shares[:] = [stated] * len(levels)
    return shares
