"""What each route takes and answers, against a real server."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import closeknit
from closeknit.api.examples import PLAN, ROUND

DEMO = Path("examples/demo.yaml").read_bytes()
SLURM = [Path("fixtures/slurm/topology.conf"), Path("fixtures/slurm/jobs.yaml")]


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "closeknit", *arguments], capture_output=True).stdout


def form(paths, pack=bytes):
    return [("round", (path.name, pack(path.read_bytes()))) for path in paths]


@pytest.mark.parametrize(
    "request_",
    [
        {"json": yaml.safe_load(DEMO)},
        {"content": DEMO, "headers": {"Content-Type": "application/yaml"}},
        {"content": DEMO, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": DEMO.decode().replace("\n", "\r\n").encode("utf-16")},
        {"content": gzip.compress(DEMO), "headers": {"Content-Encoding": "gzip"}},
        {"content": gzip.compress(DEMO[:99]) + gzip.compress(DEMO[99:])},
        {"content": [DEMO[:99], DEMO[99:]]},
        {"files": {"any": ("demo.yaml.gz", gzip.compress(DEMO))}},
    ],
    ids=["json", "yaml", "as curl", "windows", "gzip", "unannounced gzip", "chunked", "form"],
)
def test_solve_beats_greedy_however_the_round_is_sent(service, request_):
    plan = closeknit.Plan.parse(service.client.post("/v1/solve?timeLimit=1m", **request_).json())
    assert (plan.status, plan.score.gpus, plan.greedy.gpus) == ("optimal", 120, 96)
    assert closeknit.verify(closeknit.read("examples/demo.yaml"), plan).ok


def test_a_limit_of_zero_is_greedy_alone(service):
    answer = service.client.post("/v1/solve?timeLimit=0&output=yaml", content=DEMO)
    plan = yaml.safe_load(answer.text)
    assert answer.headers["content-type"] == "application/yaml"
    assert (plan["status"], plan["score"]["gpus"], plan["warnings"]) == ("fallback", 96, [])


def test_with_an_effort_the_plan_is_the_commands(service):
    answer = service.client.post("/v1/solve?effort=200&seed=3", files=form(SLURM))
    assert answer.content == command("solve", *SLURM, "--effort", "200", "--seed", "3", "-o", "json")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_convert_merges_files_as_the_command_does(service, pack):
    answer = service.client.post("/v1/convert", files=form(SLURM, pack))
    assert answer.content == command("convert", *SLURM)


def test_verify_takes_a_mapping_or_a_form(service):
    as_mapping = service.client.post("/v1/verify", json={"round": ROUND, "plan": PLAN}).json()
    as_form = service.client.post("/v1/verify", files={"plan": json.dumps(PLAN), "round": json.dumps(ROUND)})
    assert as_mapping == as_form.json()
    assert as_mapping["ok"] and as_mapping["score"]["gpus"] == 24


def test_a_mapping_can_hold_the_text_of_several_files(service):
    plan = service.client.post("/v1/solve?timeLimit=0", files=form(SLURM)).text
    body = {"round": [path.read_text() for path in SLURM], "plan": plan}
    assert service.client.post("/v1/verify", content=yaml.safe_dump(body)).json()["ok"]


def test_a_plan_that_breaks_a_gang_is_a_verdict_and_no_error(service):
    broken = {"placements": [{"gang": "distill", "pods": PLAN["placements"][0]["pods"][:2]}]}
    answer = service.client.post("/v1/verify", json={"round": ROUND, "plan": broken})
    assert answer.status_code == 200 and not answer.json()["ok"]
    assert answer.json()["violations"][0]["gang"] == "distill"


def test_explain_solves_the_round_or_takes_a_plan(service):
    solved = service.client.post("/v1/explain?gang=frontier", content=DEMO)
    given = service.client.post("/v1/explain?gang=distill", json={"round": ROUND, "plan": PLAN})
    assert (solved.json()["fate"], given.json()["fate"]) == ("blocked", "started")
    assert given.json()["place"]["nodes"] == ["a1", "a2", "a3"]


def test_what_the_reader_doubts_reaches_the_caller_every_time(service):
    body = DEMO + "# café\n".encode("cp1252")
    for _ in range(3):
        plan = service.client.post("/v1/solve?timeLimit=0", content=body).json()
        assert "Windows-1252" in plan["warnings"][0]
    header = service.client.post("/v1/convert", content=body).headers["x-warnings"]
    assert json.loads(header) == plan["warnings"]
