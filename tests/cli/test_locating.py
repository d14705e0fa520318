"""What only the solver refuses is reported at its file and line."""

import tracemalloc

import pytest
from typer.testing import CliRunner

from closeknit import InputError, Round, ask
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


@pytest.mark.parametrize("question", [ask.fewest_moves, ask.fewest_nodes])
def test_a_question_refuses_them_without_listing_them(question):
    """Memory stands for time: a list of a million takes 8 MB, whatever the machine's load."""
    gang = {"name": "g", "roles": [{"name": "w", "replicas": 1_000_000}]}
    round = Round.parse({"nodes": [{"name": "n[1-4]", "gpus": 8}], "gangs": [gang]})
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="takes the round past"):
            question(round, "g")
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()
