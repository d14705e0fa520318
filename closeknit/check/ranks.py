"""How the ranks of a role walk the tree."""

from collections.abc import Iterator
from itertools import groupby

from closeknit.check.context import PlanContext


def scattered_ranks(context: PlanContext) -> Iterator[str]:
    """Warn of each role whose ring crosses more links than its hops say."""
    for placed in context.roles:
        if len(placed.pods) < 3 or placed.held:
            continue
        walks = zip(*[site.domains for _, site in placed.pods.values()], strict=True)
        for level, walk in zip(context.cluster.levels, walks, strict=True):
            if len(list(groupby(walk))) > len(set(walk)):
                yield (
                    f"the ranks of {placed.role.name} in {placed.gang} leave a {level} and come back to it,"
                    " so a ring crosses more links than the score counts"
                )
                break
