"""What only the solver refuses is reported at its file and line."""

import pytest
from typer.testing import CliRunner

from closeknit.cli import app

CLUSTER = "nodes: [{name: 'n[1-4]', gpus: 8}]\ngangs: [{name: first, roles: [{name: w, gpus: 1}]}]\n"
JOBS = "gangs:\n- name: g\n  roles:\n  - {name: w, replicas: 1000000}\n"


@pytest.mark.parametrize(
    "command", ["solve --time-limit=0", "explain --gang=g", "whatif", "ask moves --gang=g"]
)
def test_too_many_tiny_pods(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cluster.yaml").write_text(CLUSTER)
    (tmp_path / "jobs.yaml").write_text(JOBS)
    done = CliRunner().invoke(app, [*command.split(), "cluster.yaml", "jobs.yaml"])
    assert done.exit_code == 2
    assert 'error: jobs.yaml:4: gangs[0].roles[0].replicas: gang "g" takes the round past' in done.stderr
