"""What really happened, beside the replays of the same trace."""

from collections.abc import Sequence
from dataclasses import replace

from closeknit.models.trace import Job
from closeknit.planning.replay.recorded import has_node_lists
from closeknit.planning.replay.simulation import ReplayResult
from closeknit.report.content.replays import ReplayAccount, ReplayGroup, placed_run


def with_recorded(account: ReplayAccount, result: ReplayResult, jobs: Sequence[Job]) -> ReplayAccount:
    was, knows_hops = result.figures, has_node_lists(jobs)
    unknown = () if knows_hops else ("excess_hops",)
    group = ReplayGroup(was.placer, None, [placed_run(was, result.records)], unknown)
    notes = [
        f"The model of Slurm is {abs(model.gpu_weighted_wait_hours - was.gpu_weighted_wait_hours):,.2f} h off"
        " the GPU-weighted wait as it happened. Trust no smaller difference between placers."
        for model in (one.runs[0].figures for one in account.groups if one.name == "slurm")
    ]
    return replace(account, recorded=[group], notes=[*notes, *account.notes])
