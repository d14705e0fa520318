import pytest

from closeknit.adapters.kubernetes import GangOrigin
from closeknit.binder.status.growth import lacks_nodes
from closeknit.models import Round
from closeknit.solver.api import Solver


@pytest.mark.parametrize(
    ("limit", "pods", "reason", "grows"),
    [(64, 3, "capacity", True), (8, 2, "quota", False), (16, 3, "capacity", False)],
)
def test_two_nodes_grow_for_a_gang_only_if_its_queue_could_have_it(limit, pods, reason, grows):
    round = Round.parse(
        {
            "machines": {"m": {"gpus": 8}},
            "nodes": [{"name": name, "machine": "m"} for name in ("a", "b")],
            "queues": [{"name": "q", "limit": limit}],
            "gangs": [{"name": "g", "queue": "q", "roles": [{"name": "r", "replicas": pods, "gpus": 8}]}],
        }
    )
    [waits] = (solver := Solver(round)).solve(0).unplaced
    assert waits.reason == reason
    assert lacks_nodes(round.gangs[0], GangOrigin({}), waits.reason, solver) is grows
