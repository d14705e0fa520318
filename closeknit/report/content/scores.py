"""Which figures of a plan and its queues are shown, and under which labels."""

from collections.abc import Sequence

from closeknit.models import Queue, QueueShare, Score
from closeknit.state.queues.tree import queue_tree

CEILINGS = {"gpus", "work"}
"""The fields of a score whose bound is an upper one."""
SCORE_LABELS = {
    "gangs": "gangs started",
    "gpus": "GPUs started",
    "work": "work",
    "preempted_gpus": "GPUs preempted",
    "moved_gpus": "GPUs moved",
    "broken_preferences": "preferences broken",
    "hops": "hops",
    "excess_hops": "excess hops",
    "locality": "locality points",
    "locality_loss": "locality lost",
}
_ALWAYS = {"gangs", "gpus", "hops", "excess_hops"}


def shown_fields(score: Score, greedy: Score | None) -> dict[str, str]:
    """Those that say something, with their labels."""
    scores = [score, greedy] if greedy else [score]
    return {
        name: label
        for name, label in SCORE_LABELS.items()
        if name in _ALWAYS or any(getattr(one, name) != (one.gpus if name == "work" else 0) for one in scores)
    }


def in_tree_order(shares: Sequence[QueueShare], queues: Sequence[Queue]) -> list[tuple[int, QueueShare]]:
    """Each after its parent, with its depth."""
    tree = queue_tree(queues, (share.queue for share in shares))
    paths = {name: standing.line[::-1] for name, standing in tree.items()}
    return [(len(paths[one.queue]) - 1, one) for one in sorted(shares, key=lambda one: paths[one.queue])]
