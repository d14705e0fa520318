"""A real `closeknit serve` on a free loopback port, seen from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx
from prometheus_client.parser import text_string_to_metric_families

Found = TypeVar("Found")
_PATIENCE = 120.0


def eventually(look: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + _PATIENCE
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {_PATIENCE:g} s")
        time.sleep(0.01)
    return found


def children(pid: int) -> list[int]:
    found: list[int] = []
    for task in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, task.read_text().split())
    return found


def state(pid: int, thread: str | None = None) -> str:
    """As ps gives it: R runs, S sleeps, T is stopped and Z has ended. Empty if it is gone."""
    try:
        return Path(f"/proc/{pid}/task/{thread or pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return ""


def _is_quiet(pid: int) -> bool:
    with suppress(OSError):
        return all(state(pid, task.name) in "ST" for task in Path(f"/proc/{pid}/task").iterdir())
    return False


class Served:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self.process, self._log = process, log
        eventually(lambda: process.poll() is not None or self.logged(message="ready"))
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        self.url: str = self.logged(message="listening")[0]["url"]
        self.client = httpx.Client(base_url=self.url, timeout=_PATIENCE, trust_env=False)

    def logged(self, **fields: object) -> list[dict[str, Any]]:
        lines = [json.loads(line) for line in self._log.read_text().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if fields.items() <= line.items()]

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())

    def workers(self) -> list[int]:
        return children(self.process.pid)

    def searches(self) -> list[int]:
        return [search for worker in self.workers() for search in children(worker)]

    def await_quiet(self) -> None:
        """Until none of its processes has had anything to do for ten looks in a row."""
        looks = []

        def quiet() -> bool:
            looks.append(all(map(_is_quiet, [self.process.pid, *self.workers(), *self.searches()])))
            return looks[-10:] == [True] * 10

        eventually(quiet)

    def settle(self) -> None:
        """Until every worker and search is up and idle."""
        count = self.logged(message="listening")[0]["workers"] + 1

        def whole() -> bool:
            self.await_quiet()
            return bool(self.metric("closeknit_workers") == count == len(self.searches()))

        eventually(whole)

    def megabytes(self) -> float:
        """Resident, over the server and all its processes."""
        pages = 0
        for pid in [self.process.pid, *self.workers(), *self.searches()]:
            with suppress(OSError):
                pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextmanager
def served(*flags: str, environment: Mapping[str, str] | None = None) -> Iterator[Served]:
    inherited = {name: value for name, value in os.environ.items() if name != "CLOSEKNIT_TOKEN"}
    with tempfile.NamedTemporaryFile("ab") as log:
        command = [sys.executable, "-m", "closeknit", "serve", "--port", "0", *flags]
        process = subprocess.Popen(command, stderr=log, env={**inherited, **(environment or {})})
        try:
            service = Served(process, Path(log.name))
            with service.client:
                yield service
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()
