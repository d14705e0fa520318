"""Bad input and input past a limit get a problem document that says where and why."""

import gzip
import json
import socket
import urllib.error
import urllib.request

import pytest

from closeknit.api.examples import PLAN, ROUND

MIB = 2**20
LABELS = {f"l{number}": "" for number in range(5000)}
FORM = {"Content-Type": "multipart/form-data; boundary=x"}


def problem(answer, status):
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")
    assert answer.json()["status"] == status and answer.json()["title"]
    return answer.json()


def gang(name, replicas):
    return {"name": name, "roles": [{"name": "w", "replicas": replicas}]}


def test_a_problem_names_the_file_the_line_and_the_field(service):
    jobs = "gangs:\n- name: a\n  topology: {required: rack}\n  roles: [{name: w}]\n"
    files = [("round", ("cluster.yaml", "levels: [leaf]")), ("round", ("jobs.yaml", jobs))]
    assert problem(service.client.post("/v1/solve", files=files), 422) == {
        "type": "about:blank",
        "title": "Unprocessable Entity",
        "status": 422,
        "detail": 'jobs.yaml:3: gangs[0].topology.required: no level "rack". The levels are leaf, node.',
        "path": "gangs[0].topology.required",
        "file": "jobs.yaml",
        "line": 3,
        "code": "unknownName",
        "faults": [
            {
                "code": "unknownName",
                "cause": 'no level "rack". The levels are leaf, node.',
                "path": "gangs[0].topology.required",
                "file": "jobs.yaml",
                "line": 3,
            }
        ],
        "truncated": False,
    }


@pytest.mark.parametrize(
    ("url", "body", "path", "words"),
    [
        ("/v1/solve?timeLimit=soon", ROUND, "timeLimit", "not a duration"),
        ("/v1/solve?timelimit=1", ROUND, "timelimit", 'Did you mean "timeLimit"'),
        ("/v1/solve?seed=1&seed=2", ROUND, "seed", "twice"),
        ("/v1/solve?timeLimit=61", ROUND, "timeLimit", "limit of 60 s"),
        ("/v1/solve", ROUND | {"options": {"timeLimit": "1h"}}, "options.timeLimit", "limit of 60 s"),
        ("/v1/solve?effort=60001", ROUND, "options.effort", "limit of 60,000"),
        ("/v1/solve", {"nodes": [{"name": "n[1-999999999]"}]}, "nodes[0].name", "200,000 nodes"),
        ("/v1/solve", {"gangs": [gang("a", 10**9)]}, "gangs[0].roles[0].replicas", "1000000"),
        ("/v1/solve", {"gangs": [gang(name, 10**6) for name in "abc"]}, "gangs[1].roles", "1,000,000 pods"),
        ("/v1/solve", {"nodes": [{"name": "n[1-2001]", "labels": LABELS}]}, "nodes", "10,000,000 labels"),
        ("/v1/solve", {"nodes": [{"name": "n[1-32000]", "gpus": 128}]}, "nodes", "4,000,000 GPUs"),
        ("/v1/solve", {"maintenance": [{"nodes": "n[1-200000]"}] * 999}, "maintenance[10].nodes", "in all"),
        ("/v1/explain", ROUND, "gang", "required"),
        ("/v1/explain?gang=distil", ROUND, "gang", 'Did you mean "distill"'),
        ("/v1/verify", ROUND, "plan", "required"),
        ("/v1/verify", {"plan": PLAN}, "round", "required"),
        ("/v1/verify", {"round": ROUND, "plans": PLAN}, "plans", 'Did you mean "plan"'),
        ("/v1/verify", {"round": ROUND, "plan": {"placements": [{}]}}, "placements[0].gang", "required"),
    ],
)
def test_the_field_at_fault_is_named(service, url, body, path, words):
    found = problem(service.client.post(url, json=body), 422)
    assert found["path"] == path and words in found["detail"]


@pytest.mark.parametrize("route", ["solve", "verify"])
@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"", {}, 422),
        (b"\x00\x01\xff", {}, 422),
        (b'{"nodes": [', {}, 422),
        (b"[" * 100_000, {}, 422),
        (b'{"\\ud800": 1}', {}, 422),
        (b'round: {"\\ud800": .nan}', {}, 422),
        (b"a: &a [*a]", {}, 422),
        (b"{}", {"Content-Encoding": "gzip"}, 400),
        (gzip.compress(b"{}", mtime=0)[:-4], {}, 400),
        (b"{}", {"Content-Encoding": "br"}, 415),
        (b"{}", FORM, 400),
        (b"{}", {"Content-Type": "multipart/form-data"}, 400),
        (b"{}", {"Content-Type": "multipart/form-data; boundary=" + "x" * 5000}, 400),
        (b"{}", {"Content-Type": b"\xff; \xff*=\xff''%ff; a*0=1; a*=2"}, None),
        (b'--x\r\nContent-Disposition: form-data; name="round"\r\n\r\n{}', FORM, 400),
        (b"--x--\r\n", FORM, 422),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_broken_body_is_no_server_error(service, route, body, headers, status):
    answer = service.client.post(f"/v1/{route}", content=body, headers=headers)
    assert problem(answer, status) if status else answer.status_code < 500


@pytest.mark.parametrize(
    "request_",
    [
        {"content": b" " * (4 * MIB + 1)},
        {"content": [b" " * MIB] * 5},
        {"content": gzip.compress(b" " * MIB) * 2000},
        {"files": [("round", gzip.compress(b" " * MIB))] * 5},
    ],
    ids=["as sent", "chunked", "unzipped", "files unzipped"],
)
def test_the_body_has_a_limit(service, request_):
    assert "limit of 4 MiB" in problem(service.client.post("/v1/solve", **request_), 413)["detail"]


def test_a_length_past_the_limit_is_refused_before_the_body_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.client.base_url.port), 60) as connection:
        connection.sendall(
            b"POST /v1/solve HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_caller_that_sends_it_all_before_it_listens_sees_the_refusal(service):
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{service.url}/v1/solve", b" " * 20 * MIB
        )
    assert json.load(refused.value)["status"] == 413


def test_unknown_routes_and_methods_are_problems_too(service):
    problem(service.client.get("/v2/solve"), 404)
    problem(answer := service.client.get("/v1/solve"), 405)
    assert answer.headers["allow"] == "POST"


def test_no_request_reads_a_file_or_opens_a_url(service, tmp_path):
    (secret := tmp_path / "secret.conf").write_text("SwitchName=s Nodes=hidden[1-2]\n")
    with socket.create_server(("127.0.0.1", 0)) as bait:
        url = f"http://127.0.0.1:{bait.getsockname()[1]}/"
        for target in (str(secret), f"file://{secret}", url):
            for request in [
                {"content": target},
                {"content": f"SwitchName=t Nodes=n1\nInclude {target}\n"},
                {"content": f"nodes: !include {target}"},
                {"content": f"!!python/object/apply:urllib.request.urlopen ['{target}']"},
                {"json": {"$ref": target}},
                {"json": {"round": target, "plan": target}},
                {"files": {"round": (target, b"")}},
            ]:
                for route in ("convert", "verify"):
                    answer = service.client.post(f"/v1/{route}", **request)
                    assert answer.status_code == 422 and "hidden" not in answer.text
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_what_the_solver_refuses_has_its_file_and_line_too(service):
    jobs = f"gangs:\n- {json.dumps(gang('small', 1))}\n- {json.dumps(gang('huge', 900_000))}\n"
    files = [("round", ("cluster.yaml", "nodes: [{name: n, gpus: 8}]")), ("round", ("jobs.yaml", jobs))]
    found = problem(service.client.post("/v1/solve", files=files), 422)
    assert (found["file"], found["line"], found["path"]) == ("jobs.yaml", 3, "gangs[1].roles[0].replicas")
