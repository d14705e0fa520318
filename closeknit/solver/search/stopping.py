"""When a search that finds nothing better gives up, ahead of its time limit.

Most rounds of a running cluster change a few gangs, and greedy has their best plan or the search soon does.
Proving that could take any time, and would gain nothing. A short lull ends sooner still in a round that
`SearchContext.is_played_out`. `python -m benchmarks.loop` measures what all this saves and costs.
"""

import math

from closeknit import defaults

_PAIRS_PER_NODE = 3
"""A round gets its whole limit once the square of its changes is so many for each node."""
_LEAST_PAIRS = 24
"""Every round counts as having these, since even one where greedy changes nothing may have a better plan."""
_OF_CONSTRUCTION = 1.5
"""The operators' own set-up grows with the round as greedy's time does."""
_SEQUEL_PAIRS = 100
"""A sequel with fewer gets that much less of it, down to a tenth."""


def lull(
    limit: float, changes: int, preempted: float, nodes: int, construction: float, is_sequel: bool
) -> float:
    """The CPU seconds for which a search goes on without a gain.

    Greedy's plan `changes` so many gangs, and took `construction` seconds. A plan gets better when gangs
    trade places, so what there is to gain goes with their pairs. Each GPU that it has `preempted` counts as
    one more, since no later round brings lost work back. A longer limit asks for more persistence.
    """
    share = (changes**2 + preempted + _LEAST_PAIRS) / (_PAIRS_PER_NODE * max(1, nodes))
    share *= max(1, limit / defaults.TIME_LIMIT)
    part = min(1, max(0.1, changes**2 / _SEQUEL_PAIRS)) if is_sequel else 1
    seconds = max(share * limit, part * _OF_CONSTRUCTION * construction)
    return seconds if seconds < limit else math.inf
