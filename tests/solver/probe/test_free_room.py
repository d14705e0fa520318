from closeknit.solver.api import Solver
from closeknit.solver.probe.free_room import FreeRoom
from tests.cases.building import cluster, gang, queue, round_of


def room(sketch):
    return FreeRoom(Solver(round_of(sketch)).builder())


def test_the_room_of_a_gang_by_node_and_by_level():
    free = room(cluster(leaves=[2, 1]) + gang("old", "1x6", on="a0") + gang("new", "1x4"))
    assert free.gpus() == {"a0": 2000, "a1": 8000, "b0": 8000}
    assert free.slots("new") == {"a1": 2, "b0": 2}
    assert [free.most_pods("new", level) for level in (None, "leaf", "node")] == [4, 2, 2]


def test_a_gang_past_its_limit_has_no_needs():
    sketch = cluster(leaves=[3]) + queue("x", limit=8) + queue("y")
    free = room(sketch + gang("over", "2x8", queue="x") + gang("free", "2x8", queue="y"))
    assert free.exceeds_a_limit("over") and not free.exceeds_a_limit("free")
    assert free.needs({"over": 16_000, "free": 16_000}) == {"free": [({"a0", "a1", "a2"}, 8000, 2)]}
