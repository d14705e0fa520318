import json

import pytest

from closeknit import InputError, Round, read
from closeknit.adapters.core.gpu_models import models_of_type
from closeknit.adapters.core.source import InputWarning, Text
from closeknit.adapters.traces.read import read_trace, trace_from
from closeknit.models.trace import RecordedRun
from closeknit.planning.replay.simulation import Conditions, Simulation

RESOURCES = {"cpu": 64, "memory": "515000Mi"}
MIXED = Round.parse(
    {
        "nodes": [
            {"name": "h[1-2]", "resources": RESOURCES, "gpus": {"count": 8, "model": "NVIDIA-H100-80GB"}},
            {"name": "a[1-6]", "resources": RESOURCES, "gpus": {"count": 8, "model": "A100"}},
        ]
    }
)


def jobs(tres, count=1, elapsed="01:00:00"):
    rows = "".join(f"{n}|2026-11-01T00:00:00|{elapsed}|{tres}\n" for n in range(count))
    return trace_from(Text("f", f"JobID|Submit|Elapsed|AllocTRES\n{rows}"), MIXED)


@pytest.mark.parametrize("placer", ["solver", "best-fit"])
@pytest.mark.parametrize(
    ("tres", "count", "hours"),
    [
        ("gres/gpu:h100=16,gres/gpu=16,node=2", 4, 4),
        ("gres/gpu=16,node=2", 4, 1),
        ("gres/gpu:a100=8,gres/gpu:h100=8,gres/gpu=16,node=2", 4, 1),
        ("cpu=64,gres/gpu=1,node=1", 16, 2),
        ("cpu=2,gres/gpu=1,mem=502.93G,node=1", 16, 2),
    ],
)
def test_types_cpus_and_memory_decide_what_runs_at_once(placer, tres, count, hours):
    figures = Simulation(MIXED, jobs(tres, count), Conditions(slowdown=0)).run(placer).figures
    assert (figures.finished_jobs, figures.makespan_hours) == (count, hours)


def test_a_job_of_uneven_nodes_asks_no_pod_for_more_than_a_node_gave():
    (job,) = jobs("cpu=192,gres/gpu=4,node=3")
    assert (job.gpus, job.asks.roles[0].resources) == (4, {"cpu": 64})


@pytest.mark.parametrize(
    ("kind", "models"),
    [
        ("a100", ["A100"]),
        ("h100", ["H100-NVL", "H100-SXM"]),
        ("nvidia_a100_80gb_pcie", ["A100-80GB"]),
        ("nvidia_a100_3g.20gb", ["nvidia_a100_3g.20gb"]),
        ("a10", ["a10"]),
    ],
)
def test_the_models_of_a_type(kind, models):
    assert models_of_type(kind, {"A100", "A100-80GB", "H100-SXM", "H100-NVL"}) == models


def test_two_numbers_are_minutes_and_seconds_and_one_is_refused():
    assert jobs("gres/gpu=1", elapsed="1:30")[0].work == 90
    with pytest.raises(InputError, match=r"f:2: Elapsed: .* is not a time as sacct writes it"):
        jobs("gres/gpu=1", elapsed="0.0625")


@pytest.mark.parametrize("placer", ["solver", "slurm"])
def test_slurms_highest_priorities_keep_their_order(placer):
    rows = "".join(f"j{n},0,10,6,8,{2**32 - 3 + n}\n" for n in range(3))
    trace = trace_from(Text("f", f"name,arrival,duration,replicas,gpus,priority\n{rows}"), MIXED)
    assert [record.start for record in Simulation(MIXED, trace, Conditions()).run(placer).records] == [
        20,
        10,
        0,
    ]


def as_json(limit, **fields):
    time = {"submission": 1000, "eligible": 1060, "start": 1360, "elapsed": 7200, "limit": limit}
    held = [{"type": "node", "name": "", "count": 2}, {"type": "gres", "name": "gpu:h100", "count": 16}]
    job = {"job_id": 7, "account": "vision", "nodes": "h[1-2]", "time": time, "tres": {"allocated": held}}
    return trace_from(Text("f", json.dumps({"jobs": [job | fields]}, indent=1)), MIXED)


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [
        (180, 10_800),
        ({"set": True, "number": 180}, 10_800),
        (2**32 - 1, None),
        ({"infinite": True, "number": 0}, None),
    ],
)
def test_json_of_old_and_new_versions_has_the_recorded_run(limit, seconds):
    (job,) = as_json(limit)
    assert (job.name, job.account, job.gpus, job.work, job.estimate) == ("7", "vision", 16, 7200, seconds)
    assert job.recorded == RecordedRun(waited=300, nodes=("h1", "h2"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"time": {}}, r"jobs\[0\].time.submission: is required"),
        ({"job_id": "seven"}, 'must be a whole number, not "seven"'),
        ({"tres": {"allocated": [{"type": "gres", "name": "gpu", "count": "x"}]}}, r"jobs\[0\]: AllocTRES: "),
    ],
)
def test_a_fault_in_json_names_its_job(fields, message):
    with pytest.raises(InputError, match=message):
        as_json(180, **fields)


def test_a_real_slurm_says_the_same_as_text_and_as_json(shared):
    folder = shared / "data/slurm-live"
    with pytest.warns(InputWarning):
        cluster = read(folder / "topology.conf", folder / "sinfo.json")
        text, listed = (read_trace(folder / name, cluster) for name in ("sacct-wide.txt", "sacct.json"))
    facts = [
        {(job.gpus, job.work, job.estimate, job.account, job.recorded) for job in one}
        for one in (text, listed)
    ]
    assert len(facts[1]) == 4 and facts[1] <= facts[0]
