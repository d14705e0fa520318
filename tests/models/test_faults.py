"""One error has all the faults of a round, each once, with its place and its code."""

import pickle

import pytest

from closeknit.models import InputError, Plan, Round, expansion
from closeknit.models.errors import spell

CLUSTER = {
    "levels": ["leaf"],
    "machines": {"hgx": {"gpus": 8}},
    "nodes": [{"name": "n[1-2]", "machine": "hgx", "topology": {"leaf": "l0"}}],
    "queues": [{"name": "research"}],
}


def gang(name="g", role=None, **fields):
    return {"name": name, "roles": [{"name": "w", "gpus": 8} | (role or {})]} | fields


def error_of(raw, model=Round):
    with pytest.raises(InputError) as caught:
        model.parse(raw)
    return caught.value


def faults(raw, model=Round):
    return [(spell(one.place), one.code) for one in error_of(raw, model).faults]


def test_faults_of_fields_and_of_names_come_together_also_within_one_gang():
    nodes = [*CLUSTER["nodes"], {"name": "n2", "machine": "dgx", "down": "maybe"}]
    gangs = [
        gang("a", {"gpus": -1, "replica": 2}, topology={"required": "rack"}, affinity=[{"roles": ["ps"]}]),
        gang("b", {"minReplicas": 2, "gpuResources": {"cores": 1}}, queue="sales"),
        {"name": "b"},
    ]
    assert faults(CLUSTER | {"nodes": nodes, "gangs": gangs, "boundary": "spine"}) == [
        ("nodes[1].down", "invalidValue"),
        ("gangs[0].roles[0].replica", "unknownField"),
        ("gangs[0].roles[0].gpus", "invalidValue"),
        ("gangs[1].roles[0].gpuResources", "conflict"),
        ("gangs[1].roles[0].minReplicas", "conflict"),
        ("gangs[2].roles", "missingField"),
        ("nodes[1].machine", "unknownName"),
        ("nodes[1].name", "duplicate"),
        ("gangs[2].name", "duplicate"),
        ("boundary", "unknownName"),
        ("gangs[0].topology.required", "unknownName"),
        ("gangs[1].queue", "unknownName"),
        ("gangs[0].affinity[0].roles", "unknownName"),
    ]


@pytest.mark.parametrize(
    ("change", "only"),
    [
        ({"levels": "leaf"}, ("levels", "invalidValue")),
        ({"levels": None, "level": ["leaf"]}, ("level", "unknownField")),
        ({"machines": {"hgx": {"gpus": -8}}}, ("machines.hgx.gpus.count", "invalidValue")),
        ({"machines": {"hgx": {"gpu": 8}}}, ("machines.hgx.gpu", "unknownField")),
        ({"machines": []}, ("machines", "invalidValue")),
        ({"queues": [{"name": "research", "quota": "all"}]}, ("queues[0].quota", "invalidValue")),
        ({"queues": [{}]}, ("queues[0].name", "missingField")),
        ({"queues": [{"name": "research", "parent": "research"}]}, ("queues[0].parent", "conflict")),
        ({"nodes": [{"name": "n[1-", "machine": "hgx"}]}, ("nodes[0].name", "invalidValue")),
        ({"nodes": [{"name": "n[1-999999]"}]}, ("nodes[0].name", "pastLimit")),
        ({"nodes": [{"name": "n1"}], "defaultMachine": "dgx"}, ("defaultMachine", "unknownName")),
        ({"nodes": [7]}, ("nodes[0]", "invalidValue")),
    ],
)
def test_a_faulty_definition_is_not_blamed_on_those_who_use_it(change, only):
    pods = [{"role": "w", "index": 0, "node": "n1", "gpus": ["gpu-0"]}]
    running = gang(role={"gpus": 1}, queue="research", topology={"required": "leaf"}, placement=pods)
    round = CLUSTER | {"gangs": [running], "maintenance": [{"nodes": "n1"}]}
    Round.parse(round)
    assert faults(round | change) == [only]


def test_a_value_that_fits_no_member_of_a_union_is_one_fault():
    asking = gang(role={"deviceRequests": [{"name": "r", "deviceClass": "mig", "count": "many"}]})
    assert faults({"gangs": [asking]}) == [("gangs[0].roles[0].deviceRequests[0].count", "invalidValue")]
    assert faults({"placements": [], "score": {"gpus": "x"}}, Plan) == [("score.gpus", "invalidValue")]


@pytest.mark.parametrize("bad", [{"priority": "high"}, {"topology": {"required": "rack"}}])
@pytest.mark.parametrize(("count", "truncated"), [(100, False), (101, True)])
def test_a_hundred_are_listed(bad, count, truncated):
    error = error_of({"gangs": [gang(f"g{number}", **bad) for number in range(count)]})
    assert (len(error.faults), error.truncated) == (100, truncated)


def test_the_error_is_its_first_fault_and_keeps_them_all_across_processes():
    error = pickle.loads(pickle.dumps(error_of({"gangs": [{}]})))
    assert (str(error), error.code) == ("gangs[0].name: is required", "missingField")
    assert list(map(str, error.faults)) == ["gangs[0].name: is required", "gangs[0].roles: is required"]


def test_reading_a_faulty_round_again_does_not_count_its_ranges_twice():
    round = {
        "nodes": [{"name": "n[1-90]"}],
        "maintenance": [{"nodes": "x"}],
        "gangs": [gang(priority="high")],
    }
    with expansion.limited_to(100):
        assert faults(round) == [
            ("gangs[0].priority", "invalidValue"),
            ("maintenance[0].nodes", "unknownName"),
        ]
