import json
import math

import pytest

from closeknit.adapters.core.source import InputWarning
from closeknit.adapters.traces.faults import read_faults
from closeknit.models import InputError
from closeknit.models.trace import Outage
from tests.solver.rounds import cluster, round_of

DAY = 86_400


@pytest.fixture
def read(tmp_path):
    def read(text, *first_date):
        (tmp_path / "faults").write_text(text)
        return read_faults(tmp_path / "faults", round_of(cluster(3)), *first_date)

    return read


def events(*listed):
    return json.dumps([{"node_id": n, "event_time": day, "event_type": f"fault_{e}"} for n, day, e in listed])


@pytest.mark.parametrize(
    "text",
    [
        "node,start,end\nl0n1,2d,\nl0n0,86400,3d\n",
        "Node;Start (h);Duration (d)\nl0n0;24;2\nl0n1;48;\n",
        events(("l0n0", 1, "start"), ("l0n1", 2.0, "start"), ("l0n0", 3, "end")),
    ],
)
def test_each_spelling_gives_the_same_outages(read, text):
    assert read(text) == [Outage("l0n0", DAY, 3 * DAY), Outage("l0n1", 2 * DAY, math.inf)]


def test_dates_count_from_the_first_job_and_what_ended_before_is_left_out(read):
    text = (
        "node,start,end\nl0n0,2001-09-01,2001-09-02\nl0n1,2001-09-08,2001-09-10\nl0n2,2001-09-11,2001-09-12\n"
    )
    ninth = 999_993_600
    assert read(text, ninth) == [Outage("l0n1", 0, DAY), Outage("l0n2", 2 * DAY, 3 * DAY)]
    assert read(text)[0] == Outage("l0n0", 0, DAY)


def test_another_clusters_nodes_are_dealt_out_one_to_one(read):
    with pytest.warns(InputWarning, match="2 of its 2 nodes are dealt out"):
        first, second, third = read("node,start,end\nx,1,2\ny,3,4\nx,5,6\n")
    assert first.node == third.node != second.node and second.node.startswith("l0n")
    with pytest.warns(InputWarning, match="left out: x"):
        assert len(read("node,start,end\nx,1,2\nl0n0,3,4\n")) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("node,start,end\nl0n0,5,4\n", "faults:2: end: is before the start"),
        ("node,start,end\n", "has no faults"),
        ("a,b\n1,2\n", "is not a list of faults"),
        (events(("l0n0", "soon", "start")), r"faults:1: \[0\]: needs an event_time"),
        (events(("l0n0", 1, "begin")), "fault_start or fault_end"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_the_published_trace_has_its_published_figures(shared):
    with pytest.warns(InputWarning, match="231 of its 231"):
        faults = read_faults(shared / "data/traces/infinitehbd_faults.json", round_of(cluster(400)))
    assert len(faults) == 584 and round(sum(one.end - one.start for one in faults) / 584 / 3600) == 133
