"""Starting, the token, TLS, logs, metrics and draining."""

import os
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import httpx
import pytest

from benchmarks.served import eventually, served, state
from closeknit.api import server
from closeknit.api.examples import ROUND
from closeknit.api.routes import ROUTES
from closeknit.models import InputError

TOKEN = "s3cret-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def guarded(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    certificate, key, token = folder / "tls.crt", folder / "tls.key", folder / "token"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    openssl = program("openssl", "apt-get install openssl")
    subprocess.run([openssl, *request.split(), "-out", certificate, "-keyout", key], check=True)
    token.write_bytes(f"{TOKEN}\r\n".encode("utf-8-sig"))
    with served(
        "--workers=1", f"--token-file={token}", f"--tls-cert={certificate}", f"--tls-key={key}"
    ) as one:
        trust = ssl.create_default_context(cafile=certificate)
        with httpx.Client(base_url=one.url, verify=trust, timeout=120, trust_env=False) as one.client:
            yield one


@pytest.mark.parametrize("path", [*ROUTES, "/", "/metrics", "/docs", "/openapi.json", "/healthz/", "/none"])
def test_the_token_guards_everything(guarded, path):
    for offered in (
        "",
        "Bearer",
        f"Bearer {TOKEN}x",
        f"Bearer {TOKEN[:-1]}",
        TOKEN,
        "Basic !",
        b"Bearer \xff",
    ):
        method = "POST" if path in ROUTES else "GET"
        answer = guarded.client.request(method, path, headers={"Authorization": offered})
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, 'Bearer realm="closeknit"')


def test_the_probes_need_no_token(guarded):
    assert [guarded.client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_with_the_token_it_solves_over_tls_and_logs_no_secret(guarded):
    assert guarded.url.startswith("https://127.0.0.1:")
    assert (
        guarded.client.post("/v1/solve?timeLimit=1m", json=ROUND, headers=BEARER).json()["score"]["gpus"]
        == 120
    )
    assert TOKEN not in str(guarded.logged())


def test_a_browser_is_asked_for_the_token_as_a_password(guarded):
    assert (
        guarded.client.get("/docs", headers={"Accept": "text/html"}).headers["www-authenticate"][:5]
        == "Basic"
    )
    assert guarded.client.get("/docs", auth=("anyone", TOKEN)).status_code == 200


def test_another_page_cannot_use_the_password_that_a_browser_remembers(guarded):
    foreign = {"Origin": "https://other.example", "Host": "ingress.example"}
    assert (
        guarded.client.post("/v1/convert", json=ROUND, headers=foreign, auth=("", TOKEN)).status_code == 403
    )
    assert guarded.client.post("/v1/convert", json=ROUND, headers=foreign | BEARER).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),  # a port-forward
        ({"Host": "192.0.2.7:8080"}, 200),  # a probe or a scrape
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "other.example:8080"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_a_foreign_host_or_origin_is_refused(service, headers, status):
    assert service.client.post("/v1/convert", json=ROUND, headers=headers).status_code == status
    assert service.client.get("/metrics", headers=headers).status_code == status


def test_with_tls_plain_http_gets_no_answer(guarded):
    with pytest.raises(httpx.TransportError):
        guarded.client.get(guarded.url.replace("https", "http") + "/healthz")


def test_it_listens_beyond_loopback_only_when_told(monkeypatch):
    asked = []
    monkeypatch.setattr(
        socket, "create_server", lambda address, **_: asked.append(address) or socket.socket()
    )
    for host in ("0.0.0.0", "::", "0"):
        with pytest.raises(InputError, match="--no-auth"):
            server.listen(host, 8080, loopback_only=True)
    server.listen("0.0.0.0", 8080, loopback_only=False).close()
    assert asked == [("0.0.0.0", 8080)]


@pytest.mark.parametrize(("given", "kept"), [("trace-7", True), ('"a b"', False), ("x" * 200, False)])
def test_a_request_has_an_id_in_its_answer_and_in_the_log(service, given, kept):
    id = service.client.post("/v1/solve?timeLimit=0", json=ROUND, headers={"X-Request-Id": given}).headers[
        "x-request-id"
    ]
    (line,) = eventually(lambda: service.logged(requestId=id))
    assert (id == given) == kept
    assert (line["path"], line["status"], line["plan"]) == ("/v1/solve", 200, "fallback")


def test_metrics_count_requests_plans_and_the_gap(service):
    def counts():
        return [
            service.metric("closeknit_requests_total", route="/v1/solve", status="200"),
            service.metric("closeknit_requests_total", route="other", status="404"),
            service.metric("closeknit_request_duration_seconds_count", route="/v1/solve"),
            service.metric("closeknit_plans_total", status="fallback"),
            service.metric("closeknit_plan_gpu_gap_ratio_sum"),
        ]

    before = counts()
    service.client.post("/v1/solve?timeLimit=0", json=ROUND)
    service.client.get("/made-up")
    assert [new - old for new, old in zip(counts(), before, strict=True)] == pytest.approx(
        [1, 1, 1, 1, 24 / 120]
    )


def test_on_sigterm_it_finishes_what_it_has_and_takes_no_more():
    with (
        served("--workers", "1", environment={"CLOSEKNIT_TOKEN": TOKEN}) as service,
        ThreadPoolExecutor() as pool,
    ):
        assert service.client.get("/metrics").status_code == 401
        service.client.headers.update(BEARER)
        workers, searches = service.workers(), service.searches()
        try:
            for search in searches:
                os.kill(search, signal.SIGSTOP)
            answer = pool.submit(service.client.post, "/v1/solve?timeLimit=1m", json=ROUND)
            unfinished = HTTPConnection(service.url.removeprefix("http://"))
            unfinished.request("POST", "/v1/solve", "{", BEARER | {"Content-Length": "1000"})
            eventually(lambda: service.metric("closeknit_workers_busy"))
            service.process.terminate()
            eventually(lambda: service.client.get("/readyz").status_code == 503)
            refused = service.client.post("/v1/solve", json=ROUND)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert service.client.get("/healthz").status_code == 200
        finally:
            for search in searches:
                os.kill(search, signal.SIGCONT)
        assert answer.result().json()["status"] == "optimal"
        assert unfinished.getresponse().status == 503
        assert service.process.wait(60) == 0
        eventually(lambda: all(state(pid) in ("", "Z") for pid in workers + searches))
