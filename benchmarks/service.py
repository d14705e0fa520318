"""The REST service under load, on loopback: its overhead, overload, and its memory over time.

python -m benchmarks.service [--parts latency overload memory] [--families busy] [--samples 100]

- latency: one caller sends five rounds of 10,000 GPUs in turn, and between requests the same bytes are read
  and solved in process. The target is 1.2 times as long at the 99th percentile. The ratio can be under 1,
  since the service counts reading against the time limit and `solve` does not.
- overload: four times as many callers as the service holds send such a round, and a refused one is back in
  0.1 s. Each must get a valid plan or a prompt refusal, and `/healthz` must stay quick.
- memory: different rounds of five families, with a limit of 0.1 s. It should stay flat.
"""

import argparse
import gc
import math
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import httpx

import closeknit
from benchmarks.served import Served, served
from closeknit.adapters.read import plan_from, round_from
from closeknit.adapters.writers.documents import write_round
from closeknit.planning.generated import generate


class Reply(NamedTuple):
    status: int
    seconds: float
    body: bytes
    retry_after: str | None


def _body(family: str, size: str, seed: int) -> bytes:
    return write_round(generate(family, size, seed), "json").encode()


def _call(client: httpx.Client, path: str, body: bytes | None = None) -> Reply:
    began = time.perf_counter()
    answer = client.get(path) if body is None else client.post(path, content=body)
    seconds = time.perf_counter() - began
    return Reply(answer.status_code, seconds, answer.content, answer.headers.get("retry-after"))


def _percentile(values: Sequence[float], part: float) -> float:
    return sorted(values)[math.ceil(part * len(values)) - 1]


def _row(name: str, seconds: Sequence[float]) -> None:
    cells = [f"{1000 * _percentile(seconds, part):,.0f}" if seconds else "" for part in (0.5, 0.99, 1)]
    print(f"| {name} | {len(seconds):,} | {' | '.join(cells)} |")


def _heading(title: str) -> None:
    print(f"\n{title}\n\n| | count | median ms | p99 ms | most ms |\n|---|--:|--:|--:|--:|")


def _status(round: closeknit.Round, reply: Reply) -> str:
    """Of a plan that the verifier accepts."""
    if reply.status != 200:
        raise SystemExit(f"status {reply.status}: {reply.body[:300]!r}")
    plan = plan_from("answer", reply.body)
    if not (verdict := closeknit.verify(round, plan)):
        raise SystemExit(f"broken plan: {verdict.violations[0]}")
    return plan.status


def latency(service: Served, family: str, samples: int) -> None:
    """In turns, so that both sides meet the same noise. Each starts on an idle machine."""
    bodies = [_body(family, "10k", seed) for seed in range(1, 6)]
    closeknit.solve(round_from([("round", bodies[0])]))
    gc.freeze()
    here, there, statuses = [], [], Counter[tuple[str, str]]()
    for sample in range(samples):
        body = bodies[sample % len(bodies)]
        time.sleep(0.1)
        began = time.perf_counter()
        plan = closeknit.solve(round := round_from([("round", body)]))
        here.append(time.perf_counter() - began)
        time.sleep(0.1)
        there.append((reply := _call(service.client, "/v1/solve", body)).seconds)
        statuses.update([("in process", plan.status), ("over HTTP", _status(round, reply))])
    _heading(f"One caller, {family} 10k")
    _row("read and solve, in process", here)
    _row("the whole request", there)
    ratios = (f"{_percentile(there, part) / _percentile(here, part):.2f}" for part in (0.5, 0.99, 1))
    print(f"| ratio | | {' | '.join(ratios)} |\n")
    print("; ".join(f"{side}: {count} {status}" for (side, status), count in sorted(statuses.items())))


def flood(service: Served, body: bytes, callers: int, seconds: float) -> tuple[list[Reply], list[Reply]]:
    """The solves, and the health probes made meanwhile. A refused caller is back after 0.1 s, too soon."""
    done = threading.Event()

    def keep_calling(client: httpx.Client, path: str, body: bytes | None) -> list[Reply]:
        replies = []
        with client:
            while not done.is_set():
                replies.append(_call(client, path, body))
                done.wait(0.1 if replies[-1].status != 200 or body is None else 0)
        return replies

    prober, *clients = (
        httpx.Client(base_url=service.url, timeout=120, trust_env=False, verify=False)
        for _ in range(callers + 1)
    )
    with ThreadPoolExecutor(callers + 1) as pool:
        probes = pool.submit(keep_calling, prober, "/healthz", None)
        solves = [pool.submit(keep_calling, client, "/v1/solve", body) for client in clients]
        time.sleep(seconds)
        done.set()
    return [reply for caller in solves for reply in caller.result()], probes.result()


def overload(service: Served, family: str, seconds: float) -> None:
    settings = service.logged(message="listening")[0]
    callers, body = 4 * (settings["workers"] + settings["queue"]), _body(family, "10k", 1)
    replies, probes = flood(service, body, callers, seconds)
    round, by_outcome = round_from([("round", body)]), dict[str, list[float]]()
    for reply in replies:
        refused = reply.status in (429, 503) and reply.retry_after
        outcome = f"refused with {reply.status}" if refused else f"valid plan, {_status(round, reply)}"
        by_outcome.setdefault(outcome, []).append(reply.seconds)
    _heading(f"{callers} callers, four times what the service holds, for {seconds:g} s, {family} 10k")
    for outcome, times in sorted(by_outcome.items()):
        _row(outcome, times)
    _row("`/healthz`", [probe.seconds for probe in probes if probe.status == 200])


def memory(service: Served, requests: int, size: str) -> None:
    """No two requests are the same round, so a cache that never forgets would show."""
    print("\n| requests | resident MB, all processes |\n|--:|--:|")
    replaced = service.metric("closeknit_workers_replaced_total")
    for number in range(1, requests + 1):
        family = ("busy", "planted", "nvl72", "islands", "tenants")[number % 5]
        reply = _call(service.client, "/v1/solve?timeLimit=0.1", _body(family, size, number))
        if reply.status != 200:
            raise SystemExit(f"status {reply.status}: {reply.body[:300]!r}")
        if number % max(1, requests // 8) == 0:
            print(f"| {number:,} | {service.megabytes():,.0f} |", flush=True)
    print(f"\nWorkers replaced meanwhile: {service.metric('closeknit_workers_replaced_total') - replaced:g}")


def main() -> None:
    parts = ["latency", "overload", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--families", nargs="+", default=["busy", "planted"], help="overload takes the first")
    parser.add_argument("--samples", type=int, default=100, help="for latency")
    parser.add_argument("--seconds", type=float, default=20, help="of overload")
    parser.add_argument("--requests", type=int, default=2000, help="for memory")
    parser.add_argument("--size", default="1k", help="of the rounds, for memory")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with served() as service:
            if part == "latency":
                for family in arguments.families:
                    latency(service, family, arguments.samples)
            elif part == "overload":
                overload(service, arguments.families[0], arguments.seconds)
            else:
                memory(service, arguments.requests, arguments.size)


if __name__ == "__main__":
    main()
