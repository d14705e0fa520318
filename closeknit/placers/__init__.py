"""A placer is one function, which puts the pods of one job on nodes. `closeknit.simulate` replays it.

    def first_fit(job: PendingJob, room: Room) -> list[int] | None:
        for home in room.homes:
            nodes = []
            for node in home:
                nodes += [node] * min(room.slots[node], job.pods - len(nodes))
            if len(nodes) == job.pods:
                return nodes
        return None

The baselines are such functions too, and yours may call them.
"""

from closeknit.placers.builtin.best_fit import best_fit
from closeknit.placers.builtin.ip_sort import ip_sort
from closeknit.placers.builtin.node_score import node_score
from closeknit.placers.builtin.slurm_tree import slurm_tree
from closeknit.placers.job import PendingJob
from closeknit.placers.room import Placer, Room

__all__ = ["PendingJob", "Placer", "Room", "best_fit", "ip_sort", "node_score", "slurm_tree"]
