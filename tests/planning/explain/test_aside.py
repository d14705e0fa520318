import pytest

from closeknit.planning.explain import explain
from tests.solver.rounds import cluster, gang, round_of


@pytest.mark.parametrize(
    ("fields", "own", "change"),
    [
        ({"restarts": [{"gang": "big", "nodes": "l0n0"}]}, {}, "wait out the hold of big"),
        ({"spares": [{"count": 1}]}, {}, "make it preemptible"),
        ({}, {"spares": {"count": 1}}, "ask for no spares"),
    ],
)
def test_nodes_that_are_set_aside_are_named_as_the_cause(fields, own, change):
    assert change in explain(round_of(cluster(2) | fields, gang("g", 2) | own), "g").model_dump_json()
