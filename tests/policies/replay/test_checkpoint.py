import json
import pickle
from pathlib import Path

import pytest

from closeknit import InputError
from closeknit.planning.sweep.stored import restore
from closeknit.policies.catalogue import policy_names
from closeknit.policies.replay.result import RunResult
from closeknit.policies.replay.run import Checkpointing, run
from closeknit.policies.replay.study import Study, runs_of

FROZEN = Path(__file__).parents[3] / "fixtures" / "v1" / "policies"


def setup(**study):
    files = {"trace": FROZEN / "jobs.trace", "throughputs_file": FROZEN / "throughputs.json"}
    usual = {"policy": "finish_time_fairness_packed", "cluster": "2:0:1", "prices": "3:2:1"}
    return runs_of(Study(**files | usual | study)).setups[0]


@pytest.mark.parametrize(
    "study",
    [
        *({"policy": name} for name in policy_names() if name != "allox"),
        {"gavel_compatible": True},
        {"policy": "max_min_fairness", "cluster": "3:0:1", "num_gpus_per_server": 2},
    ],
    ids=str,
)
def test_a_resumed_run_ends_exactly_as_the_whole_one(study, tmp_path):
    whole = run(setup(**study), Checkpointing(tmp_path / "point", 4))
    assert len(json.loads((tmp_path / "point").read_text())["state"]["records"]) == 5
    assert run(setup(**study), Checkpointing(tmp_path / "point")) == whole


def test_the_frozen_checkpoint_goes_on_to_the_frozen_outcome():
    resumed = run(setup(policy="fifo_packed"), Checkpointing(FROZEN / "checkpoint.json"))
    stored = restore(FROZEN / "run.json", RunResult, "run")
    assert resumed.figures.avg_jct_hours == pytest.approx(stored.figures.avg_jct_hours)
    assert resumed.records == stored.records and len(stored.records) == 8


def test_other_inputs_are_named():
    with pytest.raises(InputError, match="differs in its policy, cluster and seed"):
        run(setup(cluster="4:0:1", seed=1), Checkpointing(FROZEN / "checkpoint.json"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:500], "is not a whole checkpoint"),
        (lambda data: pickle.dumps({}), "is a pickle"),
        (lambda data: b"[]", "is not a checkpoint"),
        (lambda data: json.dumps(json.loads(data) | {"version": 2}).encode(), "reads version 1"),
        (lambda data: data.replace(b'"admitted":', b'"admitted":9'), "do not agree"),
        (lambda data: data.replace(b'"rounds":', b'"rounds":[],"x":'), "is damaged"),
    ],
)
def test_a_damaged_file_is_refused(damage, cause, tmp_path):
    (tmp_path / "point").write_bytes(damage((FROZEN / "checkpoint.json").read_bytes()))
    with pytest.raises(InputError, match=cause):
        run(setup(policy="fifo_packed"), Checkpointing(tmp_path / "point"))
