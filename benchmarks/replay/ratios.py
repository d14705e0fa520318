"""Replays set beside those of best fit, as rows of a table."""

from collections.abc import Sequence
from statistics import mean

from closeknit.planning.replay.simulation import PlacerFigures

_MEASURES = {
    "excess hops": "excess_hops",
    "GPU-weighted wait": "gpu_weighted_wait_hours",
    "longest large wait": "longest_large_wait_hours",
    "mean JCT": "avg_jct_hours",
}


def header(*labels: str) -> str:
    figures = [*_MEASURES, "GPUs moved"]
    return f"| {' | '.join([*labels, *figures])} |\n|{'---|' * len(labels)}{'--:|' * len(figures)}"


def row(labels: Sequence[object], pairs: Sequence[tuple[PlacerFigures, PlacerFigures]]) -> str:
    """Each pair is a replay and best fit's of the same jobs. Several give the ratio of their means."""
    cells = []
    for field in _MEASURES.values():
        ours, theirs = (mean(getattr(pair[side], field) for pair in pairs) for side in (0, 1))
        cells.append(f"{ours / theirs:.{3 if field == 'avg_jct_hours' else 2}f}" if theirs else "-")
    moved = sum(ours.moved_gpus for ours, _ in pairs) / sum(ours.started_gpus for ours, _ in pairs)
    return f"| {' | '.join([*map(str, labels), *cells])} | {100 * moved:.1f} % |"
