import json

import pytest

from closeknit.policies.replay.run import run
from closeknit.policies.replay.study import Study, runs_of

TABLE = {
    "a": {"('m', 1)": {"null": 1, "('m', 1)": [0.8, 0.8]}, "('m', 2)": {"null": 2}, "('m', 4)": {"null": 4}},
    "b": {"('m', 1)": {"null": 0.5}, "('m', 2)": {"null": 0}},
    "a_unconsolidated": {"('m', 2)": {"null": 1}, "('m', 4)": {"null": 1}},
}


@pytest.fixture
def replay(tmp_path):
    """Jobs are `(steps, arrival, GPUs, SLO)`, or the first of these. A GPU of `a` does a step a second."""

    def play(*jobs, **study):
        lines = [(*job, *(0, 0, 1, -1)[len(job) :]) for job in jobs]
        text = "".join(f"m\tx\t.\t-n\t0\t{steps}\t{gpus}\t1\t{slo}\t{at}\n" for steps, at, gpus, slo in lines)
        (tmp_path / "t.trace").write_text(text)
        (tmp_path / "rates.json").write_text(json.dumps(TABLE))
        files = {"trace": tmp_path / "t.trace", "throughputs_file": tmp_path / "rates.json", "cluster": "a=1"}
        (setup,) = runs_of(Study(**files | study)).setups
        return run(setup)

    return play
