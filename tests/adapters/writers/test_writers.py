import json
import re
from pathlib import Path

import pytest
import yaml

from closeknit import InputError, Plan, Round
from closeknit.adapters.read import plan_from
from closeknit.adapters.writers.documents import write_plan, write_round
from closeknit.adapters.writers.hostfile import write_hostfile

ODD_NAMES = [
    "010",
    "089",
    "no",
    "y",
    "1.10",
    "1e3",
    "1:30",
    "null",
    "true",
    "~",
    "<<",
    "a: b",
    "é",
    "a:\xa0b",
    "$ x",
]
ROUND = Round.parse(
    {
        "levels": ["leaf"],
        "boundary": "leaf",
        "machines": {
            "m": {"resources": {"cpu": "1500m", "memory": "1Ti"}, "gpus": {"count": 2, "numa": "00"}}
        },
        "defaultMachine": "m",
        "nodes": [
            {"name": "n[1-3]", "topology": {"leaf": "0"}, "labels": {name: name for name in ODD_NAMES}},
            {"name": "cpu", "gpus": [], "resources": {}, "taints": [{"key": "k"}], "unschedulable": True},
        ],
        "gangs": [
            {"name": "a", "roles": [{"name": "z"}, {"name": "w", "replicas": 4, "gpus": 1}]},
            {"name": "b", "roles": [{"name": "w"}]},
            {"name": "old", "roles": [{"name": "w"}], "placement": [{"role": "w", "index": 0, "node": "n3"}]},
        ],
        "options": {"timeLimit": "250ms", "effort": 0},
    }
)


def plan(**gangs):
    placements = [
        {"gang": gang, "pods": [{"role": role, "index": index, "node": node} for role, index, node in pods]}
        for gang, pods in gangs.items()
    ]
    return Plan.parse({"placements": placements})


PLAN = plan(
    a=[("w", 3, "n1"), ("w", 0, "n1"), ("w", 1, "n2"), ("w", 2, "n2"), ("z", 0, "n1")], b=[("w", 0, "010")]
)


@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_documents_read_back_equal(read_texts, syntax):
    assert read_texts(f=write_round(ROUND, syntax)) == ROUND
    assert plan_from("f", write_plan(PLAN, syntax).encode()) == PLAN


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_every_field_reads_back_equal_alone_or_merged(read_texts, syntax):
    text = (Path(__file__).parent / "every_field.yaml").read_text()
    round = read_texts(f=text)
    assert read_texts(f=write_round(round, syntax)) == round == read_texts(f=text, g="{}")
    pod = {"role": "w", "index": 0, "node": "n1", "nics": ["0"], "devices": {"a/b": ["mig-0"]}}
    term = {"measure": "work", "value": 0.5, "withinQuota": False, "priority": 0}
    full = Plan.parse(
        {
            "placements": [{"gang": "a", "pods": [pod]}],
            "evictions": [{"gang": "b", "action": "move", "for": "a", "pods": [pod]}],
            "reservations": [{"gang": "c", "nodes": "n[1-2]"}],
            "queues": [{"queue": "q", "fairShare": 2.667, "held": 1, "demand": 8}],
            "score": {"gpus": 0.25, "objectives": [term]},
            "bounds": {"open": term},
        }
    )
    assert plan_from("f", write_plan(full, syntax).encode()) == full


def test_the_example_of_the_design_reads(read_texts, shared):
    example = re.findall(r"```yaml\n(.*?)```", (shared / "design" / "format.md").read_text(), re.DOTALL)
    # Its affinities speak of a role "ps" without listing it.
    ps = "" if "name: ps" in example[0] else "      - {name: ps}\n"
    round = read_texts(f=example[0].replace("    affinity:", f"{ps}    affinity:"))
    assert read_texts(f=write_round(round, "yaml")) == round
    assert plan_from("f", example[1].encode()).evictions[0].for_ == "llama"


def test_names_stay_text_for_other_yaml_readers():
    text = write_round(ROUND, "yaml")
    assert yaml.safe_load(text) == json.loads(write_round(ROUND, "json"))
    assert '"1e3"' in text and '"089"' in text and '"y"' in text


def test_defaults_are_left_out_but_the_outline_stays():
    empty = {"version": 1, "levels": [], "machines": {}, "nodes": [], "gangs": []}
    assert json.loads(write_round(Round(), "json")) == empty
    gang = json.loads(write_round(ROUND, "json"))["gangs"][1]
    assert gang == {"name": "b", "roles": [{"name": "w", "replicas": 1, "gpus": 0, "resources": {}}]}


def test_a_hostfile_follows_roles_then_indexes():
    """Open MPI refuses a second `slots=` for a node, and takes its bare name for one more slot."""
    with pytest.warns(UserWarning, match="--map-by seq"):
        lines = write_hostfile(ROUND, PLAN).splitlines()
    assert lines == ["# gang a", "n1 slots=1", "n1", "n2 slots=1", "n2", "n1", "# gang b", "010 slots=1"]


def test_a_hostfile_for_one_gang():
    assert write_hostfile(ROUND, PLAN, "b") == "# gang b\n010 slots=1\n"
    assert write_hostfile(ROUND, PLAN, "old") == "# gang old\nn3 slots=1\n"
    assert write_hostfile(ROUND, plan(), "b") == ""


def pods(*nodes, first=0):
    return [{"role": "w", "index": index, "node": node} for index, node in enumerate(nodes, first)]


def test_a_hostfile_lists_all_ranks_of_a_gang_that_changes():
    elastic = {"roles": [{"name": "w", "replicas": 3, "minReplicas": 2}]}
    held = {name: pods("n1", "n2") for name in ("grown", "moved", "stopped", "same")}
    held |= {"mended": pods("gone", "n2"), "shrunk": pods("n1", "n2", "n3"), "broken": pods("n1", "gone")}
    gangs = [{"name": name, "placement": placement} | elastic for name, placement in held.items()]
    round = Round.parse({"nodes": [{"name": "n[1-3]", "gpus": 0}], "gangs": gangs})
    changes = Plan.parse(
        {
            "placements": [
                {"gang": "grown", "pods": pods("n2", first=2)},
                {"gang": "mended", "pods": pods("n3")},
            ],
            "evictions": [
                {"gang": "stopped", "action": "preempt", "for": "mended"},
                {"gang": "shrunk", "action": "preempt", "for": "mended", "pods": pods("n3", first=2)},
                {"gang": "moved", "action": "move", "for": "mended", "pods": pods("n3", "n3")},
            ],
        }
    )
    assert write_hostfile(round, changes).split("# gang ")[1:] == [
        "grown\nn1 slots=1\nn2 slots=1\nn2\n",
        "mended\nn3 slots=1\nn2\n",
        "shrunk\nn1\nn2\n",
        "moved\nn3\nn3\n",
    ]
    assert write_hostfile(round, changes, "grown") == "# gang grown\nn1 slots=1\nn2 slots=2\n"
    assert write_hostfile(round, changes, "stopped") == write_hostfile(round, changes, "broken") == ""


def test_a_hostfile_refuses_a_name_that_mpi_would_misread():
    with pytest.raises(InputError, match="cannot name"):
        write_hostfile(ROUND, plan(b=[("w", 0, "n 1")]))
