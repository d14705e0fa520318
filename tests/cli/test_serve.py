"""What keeps `serve` from starting, and the README's example. tests/api has the running service."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("flags", "token", "words"),
    [
        ("--host 0.0.0.0", None, "--host: at 0.0.0.0, other machines could call it"),
        ("--no-auth", "secret", "--no-auth: there is also a token"),
        ("", "", "CLOSEKNIT_TOKEN: a token is one word"),
        ("--token-file missing", None, "missing: "),
        ("--tls-cert jobs.yaml", None, "go together"),
        ("--tls-cert jobs.yaml --tls-key jobs.yaml", None, "not a PEM certificate"),
        ("--max-body lots", None, "--max-body: "),
        ("", None, "address already in use"),
    ],
)
def test_a_bad_setting_is_one_line(closeknit, monkeypatch, flags, token, words):
    monkeypatch.delenv("CLOSEKNIT_TOKEN", raising=False)
    if token is not None:
        monkeypatch.setenv("CLOSEKNIT_TOKEN", token)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = closeknit("serve", "--port", taken.getsockname()[1], *flags.split())
    assert done.returncode == 2 and words in done.stderr and done.stderr.count("\n") == 1


def test_the_readmes_example_works_as_pasted(program, tmp_path):
    program("curl", "apt-get install curl")
    try:
        socket.create_server(("127.0.0.1", 8080)).close()
    except OSError:
        pytest.skip("something else listens on port 8080")
    (example,) = [
        block
        for block in re.findall(r"(?s)```\w*(.*?)```", (ROOT / "README.md").read_text())
        if "curl " in block
    ]
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = f"trap 'kill $!; wait' EXIT\n{example}"
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    plan = json.loads(done.stdout)
    assert plan["placements"] and plan["bounds"]["gpus"] == 120
