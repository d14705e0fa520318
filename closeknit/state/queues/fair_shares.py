"""Each queue's fair share of the cluster, from the top of the tree down.

A queue's **fair share** comes down the tree from all GPUs of usable nodes. Its demand is what its gangs
hold, plus all that they still ask for (leaving out gangs that plainly cannot fit), capped by a `limit` in
all. Siblings first get their quotas, up to their demand and scaled down if those exceed the whole. A queue
without a quota has the sum of its children's for this. The rest goes to the highest `priority` first, by
weighted max-min, and a weight of 0 gets only what nobody else wants. Gangs that name an inner queue form one
more child of it, of weight 1. Shares are exact all the way down, and then rounded down to a thousandth.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from closeknit.state.queues.tree import QueueStanding, in_all


class _Entitlement(NamedTuple):
    demand: int
    quota: int
    weight: Fraction
    priority: int = 0


def share_out(queues: Mapping[str, QueueStanding], gpus: int) -> None:
    """Fill in `demand`, `share` and `own_share` from `own_demand`. Only the results are rounded."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for name, standing in queues.items():
        children[standing.queue.parent].append(name)
    claims: dict[str, _Entitlement] = {}
    downward = sorted(queues, key=lambda name: len(queues[name].line))
    for name in reversed(downward):
        standing, below = queues[name], [claims[child] for child in children[name]]
        queue = standing.queue
        standing.demand = standing.own_demand + sum(claim.demand for claim in below)
        if isinstance(queue.limit, int | float):
            standing.demand = min(standing.demand, in_all(queue.limit))
        quota = sum(claim.quota for claim in below) if queue.quota is None else in_all(queue.quota)
        claims[name] = _Entitlement(standing.demand, quota, Fraction(str(queue.weight)), queue.priority)

    top = children[None]
    shares = dict(zip(top, _divide(Fraction(gpus), [claims[name] for name in top]), strict=True))
    for name in downward:
        standing = queues[name]
        standing.share = standing.own_share = int(shares[name])
        if children[name]:
            own = _Entitlement(standing.own_demand, 0, Fraction(1))
            own_share, *rest = _divide(shares[name], [own, *(claims[child] for child in children[name])])
            standing.own_share = int(own_share)
            shares.update(zip(children[name], rest, strict=True))


def _divide(whole: Fraction, claims: Sequence[_Entitlement]) -> list[Fraction]:
    shares = [Fraction(min(claim.quota, claim.demand)) for claim in claims]
    owed = sum(shares)
    if owed > whole:
        return [share * whole / owed for share in shares]
    left = whole - owed
    turns: dict[tuple[bool, int], dict[int, Fraction]] = defaultdict(dict)
    for position, claim in enumerate(claims):
        turns[not claim.weight, -claim.priority][position] = claim.weight or Fraction(1)
    for _, weights in sorted(turns.items()):
        total = sum(weights.values())
        # Those that are content with the least for their weight go first, and leave the more to the rest.
        for _, position in sorted(((claims[p].demand - shares[p]) / w, p) for p, w in weights.items()):
            given = min(claims[position].demand - shares[position], left * weights[position] / total)
            shares[position] += given
            left -= given
            total -= weights[position]
    return shares
