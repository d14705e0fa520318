"""A job's `--constraint`: `&`, `|` and parentheses, counts as in `fast*2`, and `[a|b]` for one of a kind."""

import re
from typing import NamedTuple

from closeknit.models.errors import quoted

AnyOf = list[frozenset[str]]
"""A node must have all the features of one of these."""
ANY: AnyOf = [frozenset()]
MAX_TERMS = 64

_TOKEN = re.compile(r"\*[0-9]{1,7}|[][()&|,]|[^][()&|,*\s]+|\S")
_DEEPEST = 8


class FeatureNeeds(NamedTuple):
    everywhere: AnyOf = ANY
    counted: tuple[tuple[int, AnyOf], ...] = ()
    """At least so many of its nodes have these too."""
    alike: AnyOf = ANY
    """All its nodes meet the same one."""


def feature_needs(text: str) -> FeatureNeeds:
    """Slurm's operators have no precedence: they apply from the left. Raises `ValueError`."""
    tokens = _TOKEN.findall(text)[::-1]
    counted: list[tuple[int, AnyOf]] = []
    alike: list[AnyOf] = []
    fault = ValueError(f"{quoted(text)} is not an expression of features, such as a&(b|c)")

    def expression(depth: int) -> AnyOf:
        terms = operand(depth)
        while tokens and tokens[-1] in ("&", ",", "|"):
            is_or, other = tokens.pop() == "|", operand(depth)
            terms = terms + other if is_or else [one | two for one in terms for two in other]
            terms = list(dict.fromkeys(terms))
            if len(terms) > MAX_TERMS:
                raise ValueError(f"{quoted(text)} has more than the limit of {MAX_TERMS} alternatives")
        return terms

    def operand(depth: int) -> AnyOf:
        if not tokens or depth > _DEEPEST or (token := tokens.pop())[0] in ")]&|,*":
            raise fault
        terms = expression(depth + 1) if token in "([" else [frozenset([token])]
        if token in "([" and (not tokens or token + tokens.pop() not in ("()", "[]")):
            raise fault
        if tokens and tokens[-1][1:].isdecimal() and tokens[-1][0] == "*":
            counted.append((int(tokens.pop()[1:]), terms))
            return ANY
        if token == "[" and len(terms) > 1:
            alike.append(terms)
            return ANY
        return terms

    everywhere = expression(0)
    if tokens or len(alike) > 1:
        raise fault
    return FeatureNeeds(everywhere, tuple(counted), *alike)
