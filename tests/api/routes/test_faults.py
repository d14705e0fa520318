"""The service and the command line report all faults at once, and can let bad gangs wait."""

import json
import subprocess
import sys

CLUSTER = "levels: [leaf]\nnodes:\n- {name: n1, gpus: 8, topology: {leaf: l0}}\n"
JOBS = """gangs:
- {name: a, roles: [{name: w, gpus: -1}]}
- {name: b, roles: [{name: w, gpus: 8}], topology: {required: rack}}
- {name: good, roles: [{name: w, gpus: 8}], topology: {required: leaf}}
"""
FILES = {"cluster.yaml": CLUSTER, "jobs.yaml": JOBS}


def post(service, **query):
    return service.client.post(
        "/v1/solve", params=query, files=[("round", file) for file in FILES.items()]
    ).json()


def fates(plan):
    return [one["gang"] for one in plan["placements"]], [
        (one["gang"], one["reason"]) for one in plan["unplaced"]
    ]


def test_each_fault_has_its_file_line_and_code(service):
    problem = post(service)
    assert [(one["file"], one["line"], one["path"], one["code"]) for one in problem["faults"]] == [
        ("jobs.yaml", 2, "gangs[0].roles[0].gpus", "invalidValue"),
        ("jobs.yaml", 3, "gangs[1].topology.required", "unknownName"),
    ]
    assert problem["detail"].startswith("jobs.yaml:2: gangs[0].roles[0].gpus: must be")
    assert (problem["code"], problem["line"], problem["truncated"]) == ("invalidValue", 2, False)


def test_those_of_the_round_and_of_the_plan_come_together(service):
    problem = service.client.post(
        "/v1/verify", json={"round": {"gang": []}, "plan": {"status": "optimal"}}
    ).json()
    found = [(one["file"], one["code"]) for one in problem["faults"]]
    assert found == [("round", "unknownField"), ("plan", "missingField")]


def test_every_refusal_has_a_code(service):
    client = service.client
    answers = [
        client.get("/nowhere"),
        client.get("/v1/solve"),
        client.post("/v1/solve", content='{"nodes": ['),
        client.post("/v1/solve", content="{}", params={"timeLimit": "1h"}),
        client.post("/v1/solve", content="{}", headers={"Content-Encoding": "gzip"}),
    ]
    codes = ["notFound", "methodNotAllowed", "malformed", "pastLimit", "brokenBody"]
    assert [answer.json()["code"] for answer in answers] == codes


def test_bad_gangs_wait_if_the_query_says_so(service):
    assert fates(post(service, timeLimit=0, invalidGangs="wait")) == (
        ["good"],
        [("a", "invalid"), ("b", "invalid")],
    )


def test_it_is_the_largest_gang_that_waits_for_the_limit_on_pods(service):
    gangs = [
        {"name": name, "roles": [{"name": "w", "gpus": 8, "replicas": pods}]}
        for name, pods in [("huge", 10**6), ("good", 1)]
    ]
    round = {
        "nodes": [{"name": "n1", "gpus": 8}],
        "gangs": gangs,
        "options": {"invalidGangs": "wait", "timeLimit": 0},
    }
    assert fates(service.client.post("/v1/solve", json=round).json()) == (["good"], [("huge", "invalid")])


def test_the_command_line(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "closeknit", "solve", *FILES, "--time-limit", "0", "-o", "json"]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert [line.split(": ")[:2] for line in refused.stderr.splitlines()] == [
        ["error", "jobs.yaml:2"],
        ["error", "jobs.yaml:3"],
    ]
    plan = subprocess.check_output([*command, "--invalid-gangs", "wait"], cwd=tmp_path)
    assert fates(json.loads(plan)) == (["good"], [("a", "invalid"), ("b", "invalid")])
