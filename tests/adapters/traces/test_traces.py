from collections import Counter
from pathlib import Path

import pytest

import closeknit
from closeknit.adapters.read import InputWarning
from closeknit.adapters.traces.read import read_trace
from closeknit.planning.replay.assumptions import node_gpus
from tests.solver.rounds import cluster, round_of

SAMPLES = Path(__file__).parents[3] / "fixtures" / "traces"
CLUSTER = round_of(cluster(4) | {"queues": [{"name": "vision"}]})
HEADER = "name,arrival,duration,replicas,gpus"


def brief(jobs):
    return [(j.name, j.arrival, j.work, j.asks.roles[0].replicas, j.gpus, j.estimate) for j in jobs]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "jobs.csv").write_bytes(text.encode(encoding))
        return read_trace(tmp_path / "jobs.csv", CLUSTER)

    return read


def test_a_plain_trace_is_put_in_order():
    jobs = read_trace(SAMPLES / "plain.csv", CLUSTER)
    assert brief(jobs) == [
        ("pretrain", 0, 86400, 4, 32, 90000),
        ("finetune", 120, 7200, 2, 8, 14400),
        ("notebook", 1500.5, 3600, 1, 0.25, None),
    ]
    first = jobs[0].asks
    assert (first.topology.required, first.priority, first.movable, jobs[1].asks.movable) == (
        "leaf",
        10,
        False,
        True,
    )


def test_sacct_gives_the_jobs_that_ran_on_gpus():
    with pytest.warns(InputWarning) as caught:
        jobs = read_trace(SAMPLES / "sacct.txt", CLUSTER)
    assert "leaves out 1 that had no GPU and 1 that never ran" in str(caught[-1].message)
    assert brief(jobs) == [("4101", 0, 26 * 3600, 4, 32, 48 * 3600), ("4102_1", 600, 1800, 1, 1, None)]
    assert [job.asks.queue for job in jobs] == ["vision", None]


def test_phillys_gpus_are_cut_into_equal_pods():
    jobs = read_trace(SAMPLES / "philly.csv", CLUSTER)
    assert brief(jobs) == [("job-2", 0, 1260, 1, 1, None), ("job-1", 86400, 600, 2, 12, None)]


def test_alibabas_pods_share_gpus_and_name_models():
    with pytest.warns(InputWarning, match="no machine of the cluster lists memory"):
        jobs = read_trace(SAMPLES / "alibaba.csv", CLUSTER)
    assert brief(jobs) == [("pod-a", 10, 4960, 1, 0.25, None), ("pod-b", 20, 60, 1, 0, None)]
    assert (jobs[0].asks.roles[0].gpu_models, jobs[1].asks.roles[0].resources) == (
        ("T4", "V100"),
        {"cpu": 2.5},
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"\ufeff{HEADER}\r\na,1.5,3600,2,8\r\n,,,,\r\n", "utf-8"),
        ("Name;Arrival (s);Duration (s);Replicas;GPUs\na;1,5;3.600,0;2;8\n", "cp1252"),
        ("name\tarrival\tduration\treplicas\tgpus\r\na\t1.5\t1h\t2.0\t8\r\n", "utf-16"),
        (f'March,,,,\n\n{HEADER},,\n"a", 1.5,"3,600",2,8,,\n', "utf-8"),
        (f"{HEADER}\na,1.5E+00,3.6E+03,2,8", "utf-8"),
        ('"name"|"arrival"|"duration"|"replicas"|"gpus"\n"a"|"1.5"|"3600"|"2"|"8"', "utf-8"),
        ("sep=;\ngpus;replicas;duration;arrival;name\n8;2;01:00:00;1,5;a", "utf-8"),
    ],
)
def test_a_spreadsheets_file_reads_like_a_clean_one(read, text, encoding):
    assert brief(read(text, encoding)) == [("a", 1.5, 3600, 2, 16, None)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,soon,10,1,8,", "arrival"),
        ("b,0,-5,1,8,", "duration"),
        ("b,0,nan,1,8,", "duration"),
        ("b,0,10,1.5,8,", "replicas: must be a whole number"),
        ("b,0,10,0,8,", "replicas"),
        ("b,0,10,1", "gpus: is missing"),
        ("b,0,10,1,8,rack", 'required: no level "rack"'),
        ("b,0,10,1,8,,extra", "has 7 cells"),
        ('"b,0,10,1,8,\nc,0,10,1,8,', "quote"),
        ("b,01/02/2026 10:00,10,1,8,", "the day or the month first"),
    ],
)
def test_a_malformed_row_is_an_error_with_its_line(read, row, message):
    with pytest.raises(closeknit.InputError, match=message) as caught:
        read(f"{HEADER},required\na,0,10,1,8,\n\n{row}\n")
    assert caught.value.line == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,arrival,replicas,gpus\na,0,1,8", "lacks the column duration"),
        (HEADER, "has no jobs"),
        ("levels: [leaf]", "is not a trace"),
        ("JobID|Submit\n1|2026-03-14T09:00:00", "lacks Elapsed, AllocTRES. Run: sacct"),
    ],
)
def test_a_file_that_is_no_trace_says_what_it_lacks(read, text, message):
    with pytest.raises(closeknit.InputError, match=message):
        read(text)


def test_a_spreadsheets_count_of_days_is_a_date(read):
    jobs = read("timestamp,duration,num_gpus\n43027.25,60,1\n43028.5,60,1")
    assert [job.arrival for job in jobs] == [0, 30 * 3600]


def test_dates_before_1970_count_from_the_first(read):
    jobs = read(f"{HEADER}\na,1969-12-31 23:00,10,1,8\nb,1970-01-01 01:00,10,1,8")
    assert [job.arrival for job in jobs] == [0, 7200]


def test_a_last_row_of_totals_is_no_job(read):
    with pytest.warns(InputWarning, match="a row of totals"):
        assert len(read(f"{HEADER}\ntotal,0,10,1,8\nb,0,10,1,8\nTotal,0,20,2,16\n,,,,\n")) == 2


def test_a_misspelt_column_is_not_ignored_in_silence(read):
    with pytest.warns(InputWarning, match='Did you mean "movable"'):
        read(f"{HEADER},moveable\na,0,10,1,8,true")


@pytest.mark.parametrize(
    ("file", "nodes", "gpus"),
    [
        ("philly_machines.csv", 552, 2490),
        ("openb_node_list_all_node.csv", 1523, 6212),
        ("lingjun_topo.csv", 847, 0),
    ],
)
def test_published_node_lists_are_clusters(shared, file, nodes, gpus):
    round = closeknit.read(shared / "data/traces" / file)
    assert (len(round.nodes), sum(node_gpus(round))) == (nodes, gpus)


def test_alibabas_published_pods_are_all_read(shared):
    folder = shared / "data/traces"
    jobs = read_trace(
        folder / "openb_pod_list_default.csv", closeknit.read(folder / "openb_node_list_gpu_node.csv")
    )
    assert Counter(job.asks.roles[0].gpus for job in jobs) == {0: 1088, 1: 6989, 2: 16, 4: 15, 8: 44}
    assert sum(job.gpus for job in jobs) == pytest.approx(6086.8)
