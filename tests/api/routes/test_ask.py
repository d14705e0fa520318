"""POST /v1/ask/..., against a real server."""

import json
import subprocess
import sys

import pytest

from closeknit.api.examples import LIVE, TRACE


def test_a_form_gets_what_the_command_prints(service, tmp_path):
    files = {"round": json.dumps(LIVE), "trace": TRACE}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    words = ["ask", "when", "round", "--trace", "trace", "--placer", "slurm", "-o", "json"]
    printed = subprocess.run([sys.executable, "-m", "closeknit", *words], capture_output=True, cwd=tmp_path)
    answer = service.client.post("/v1/ask/when?placer=slurm", files=files)
    assert answer.content == printed.stdout
    assert [(one["gang"], one["startsIn"]) for one in answer.json()["gangs"]] == [
        ("pretrain", 4 * 3600)
    ]  # the maintenance stops the other


@pytest.mark.parametrize(
    ("path", "body", "detail"),
    [
        ("when?gang=pretrian", LIVE, 'query: gang: no gang "pretrian"'),
        ("maintenance?nodes=a&duration=1h&at=soon", LIVE, 'query: at: "soon" is not a time'),
        ("capacity", {"round": LIVE, "scenarios": [{"drain": "c"}]}, "scenarios"),
        ("when?placer=closeknit.placers:best_fit", LIVE, "query: placer: no placer"),  # it imports nothing
        ("savings", LIVE, "body: trace: is required"),
        ("savings", {"round": LIVE, "trace": "no,trace"}, "trace:1: is not a trace"),
    ],
)
def test_bad_input_says_where(service, path, body, detail):
    answer = service.client.post(f"/v1/ask/{path}", json=body)
    assert answer.status_code in (400, 422) and answer.json()["detail"].startswith(detail)
