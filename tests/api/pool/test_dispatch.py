"""What a caller gets when a worker fails, and when there are too many callers.

A search is held up by stopping its process, so no test depends on how hard a round is.
"""

import json
import os
import random
import resource
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from hypothesis import settings

import closeknit
from benchmarks.served import eventually, served, state
from benchmarks.service import flood
from closeknit.adapters.writers.documents import write_round
from closeknit.api.examples import ROUND
from closeknit.planning.generated import generate

GREEDY, BEST = 96, 120
BUSY, WAITING = "closeknit_workers_busy", "closeknit_queue_depth"


@pytest.fixture(scope="module")
def running():
    flags = "--workers", "1", "--queue", "2", "--max-time-limit", "1h", "--max-memory", "1Gi"
    with served(*flags, environment={"RUST_BACKTRACE": "1"}) as service:
        yield service


@pytest.fixture
def service(running):
    """Each test finds two warm workers, of which one may search, and leaves them so."""
    running.settle()
    yield running
    running.settle()
    assert outcome(solve(running, "1h")) == ("optimal", BEST)
    assert not running.logged(level="error")


@pytest.fixture
def callers():
    with ThreadPoolExecutor(4) as pool:
        yield pool


def solve(service, limit):
    return service.client.post(f"/v1/solve?timeLimit={limit}", json=ROUND)


def outcome(answer, round=None):
    assert answer.status_code == 200, answer.text
    plan = closeknit.Plan.parse(answer.json())
    assert closeknit.verify(round or closeknit.Round.parse(ROUND), plan).ok
    return plan.status, plan.score.gpus


def send(number, pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def frozen(pids):
    send(signal.SIGSTOP, pids)
    try:
        yield pids
    finally:
        send(signal.SIGCONT, pids)


def held_up(service, callers, limit="1h"):
    """A request whose worker has offered greedy's plan, and waits for the search."""
    answer = callers.submit(solve, service, limit)
    eventually(lambda: service.metric(BUSY) == 1)
    service.await_quiet()
    return answer


def test_a_killed_worker_leaves_greedys_plan_and_is_replaced(service, callers):
    workers, replaced = service.workers(), service.metric("closeknit_workers_replaced_total")
    with frozen(service.searches()) as searches:
        answer = held_up(service, callers)
        send(signal.SIGKILL, workers)
        assert outcome(answer.result()) == ("fallback", GREEDY)
    assert "no search result" in answer.result().json()["warnings"][0]
    eventually(lambda: service.metric("closeknit_workers_replaced_total") == replaced + 2)
    eventually(lambda: all(state(search) in ("", "Z") for search in searches))


def test_a_killed_search_leaves_greedys_plan_and_the_worker(service, callers):
    workers = service.workers()
    with frozen(service.searches()) as searches:
        answer = held_up(service, callers)
        send(signal.SIGKILL, searches)
        assert outcome(answer.result()) == ("fallback", GREEDY)
    assert "the solver failed" in answer.result().json()["warnings"][0]
    assert service.workers() == workers


def test_a_search_that_runs_out_of_memory_still_leaves_a_plan(service):
    round, searches = generate("tenants", "1k", 1), service.searches()
    for search in searches:
        resource.prlimit(search, resource.RLIMIT_DATA, (2**20, 2**20))
    answer = service.client.post("/v1/solve?timeLimit=20", content=write_round(round, "json"))
    outcome(answer, round)
    assert "the solver failed" in answer.json()["warnings"][0]
    send(signal.SIGKILL, searches)


def test_a_search_that_overruns_is_not_waited_for(service):
    with frozen(service.searches()) as searches:
        assert outcome(solve(service, 0.5)) == ("fallback", GREEDY)
        eventually(lambda: any(state(search) in ("", "Z") for search in searches))


def test_a_worker_that_overruns_is_not_waited_for(service, callers):
    with frozen(service.searches()):
        answer = held_up(service, callers, limit=4)
        with frozen(service.workers()):
            assert outcome(answer.result()) == ("fallback", GREEDY)


def test_a_request_goes_to_another_worker_if_its_own_never_takes_it_up(service):
    with frozen(service.workers()[:1]) as (stuck,):
        for _ in range(2):  # they take turns
            assert outcome(solve(service, "1h")) == ("optimal", BEST)
        assert stuck not in service.workers()


@pytest.mark.proof
def test_no_request_is_lost_whenever_workers_are_killed(service, callers):
    chance = random.Random(0)
    for seed in range(settings().max_examples // 30):
        round = generate("tenants", "1k", seed)
        answer = callers.submit(service.client.post, "/v1/solve", content=write_round(round, "json"))
        time.sleep(chance.random() ** 2)
        send(signal.SIGKILL, service.workers())
        outcome(answer.result(), round)


def test_a_request_that_needs_too_much_memory_is_refused(service):
    answer = service.client.post("/v1/solve", content=b'{"nodes": [' + b"[[]]," * 12_000_000 + b"[]]}")
    assert answer.status_code == 413 and "memory" in answer.json()["detail"]


def test_a_caller_that_hangs_up_frees_its_worker(service):
    body, workers = json.dumps(ROUND), service.workers()
    head = "POST /v1/solve?timeLimit=1h HTTP/1.1\r\nHost: localhost\r\nX-Request-Id: gone\r\n"
    with frozen(service.searches()):
        with socket.create_connection(("127.0.0.1", service.client.base_url.port)) as connection:
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            eventually(lambda: service.metric(BUSY) == 1)
            service.await_quiet()
        eventually(lambda: service.logged(requestId="gone", status=499))
        assert service.metric(BUSY) == 0
        eventually(lambda: len(service.searches()) == 2 and {*map(state, service.searches())} != {"T"})
    assert service.workers() == workers


def test_time_in_the_queue_counts_and_a_full_queue_refuses(service, callers):
    with frozen(service.searches()):
        answers = [held_up(service, callers)]
        assert outcome(solve(service, 0.3)) == ("fallback", GREEDY)
        assert service.client.post("/v1/convert", json=ROUND).status_code == 200
        for depth in (1, 2):
            answers.append(callers.submit(solve, service, "1h"))
            eventually(lambda: service.metric(WAITING) == depth)  # noqa: B023
            service.await_quiet()
        refused = solve(service, "1h")
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert service.client.get("/healthz").status_code == 200
        assert not any(answer.done() for answer in answers)
    assert [outcome(answer.result()) for answer in answers] == [("optimal", BEST)] * 3


def test_at_four_times_capacity_all_get_a_valid_plan_or_a_refusal(service):
    round = generate("tenants", "1k", 1)
    replies, probes = flood(service, write_round(round, "json").encode(), callers=12, seconds=2)
    plans = [closeknit.Plan.parse(json.loads(reply.body)) for reply in replies if reply.status == 200]
    refusals = [reply for reply in replies if reply.status != 200]
    assert plans and all(closeknit.verify(round, plan).ok for plan in plans)
    assert refusals and all(reply.status in (429, 503) and reply.retry_after for reply in refusals)
    assert {probe.status for probe in probes} == {200}
