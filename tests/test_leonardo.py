import json
import subprocess
import sys

from benchmarks.leonardo import FABRIC, backlog


def test_a_backlog_is_placed_on_a_real_supercomputer(shared, tmp_path):
    (jobs := tmp_path / "jobs.json").write_text(json.dumps(backlog(1)))
    command, files = [sys.executable, "-m", "closeknit"], [shared / FABRIC, jobs]
    plan = subprocess.check_output([*command, "solve", *files, "--effort", "1000", "-o", "json"])
    assert json.loads(plan)["score"]["gpus"] == 3456 * 4
    subprocess.run([*command, "verify", *files, "-"], input=plan, check=True)
