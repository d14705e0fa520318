"""What the operator decides about time-sharing."""

from collections.abc import Mapping
from dataclasses import dataclass

from closeknit.adapters.traces.counts import parse_prices
from closeknit.defaults import ROUND
from closeknit.models import InputError
from closeknit.models.errors import under
from closeknit.policies import Policy, View
from closeknit.policies.catalogue import find_policy

_SHORTEST_ROUND = 1


@dataclass(frozen=True)
class TimeShareSettings:
    name: str
    policy: Policy
    round: float
    solve_every: float
    prices: Mapping[str, float]
    """Of a GPU-hour, by a word of the model's name."""


def sharing_of(
    name: str, prices: str | None = None, round: float = ROUND, solve_every: float | None = None
) -> TimeShareSettings:
    """By default the policy is asked as many rounds apart as in a simulation with the default round."""
    try:
        policy = find_policy(name)
    except InputError as error:
        raise error.at(("--policy",)) from None
    if policy.view is View.PACKED:
        cause = f"{name} puts two jobs on one GPU, which the binder cannot do. Try a _perf policy."
        raise InputError(cause, ("--policy",))
    with under("--prices"):
        listed = {} if prices is None else parse_prices(prices)
        if not all(1e-6 <= price <= 1e9 for price in listed.values()):
            raise InputError("each must be from 0.000001 to 1e9")
    if round < _SHORTEST_ROUND:
        raise InputError(f"must be at least {_SHORTEST_ROUND}s", ("--round",))
    solve_every = round * policy.solve_every / ROUND if solve_every is None else solve_every
    return TimeShareSettings(name, policy, round, solve_every, listed)
