"""Run the real command from cold, and measure it from outside."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Cold(NamedTuple):
    output: bytes
    seconds: float
    megabytes: float
    """The peaks of the command and of its child process, added. 0 where there is no /proc."""


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    with suppress(OSError, StopIteration):
        status = Path(f"/proc/{pid}/status").read_text().splitlines()
        peaks[pid] = int(next(line for line in status if line.startswith("VmHWM")).split()[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            _note_peaks(int(child), peaks)


def run(*arguments: str) -> Cold:
    peaks: dict[int, int] = {}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "closeknit", *arguments], stdout=output)
        while process.poll() is None:
            _note_peaks(process.pid, peaks)
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise SystemExit(f"closeknit {' '.join(arguments)} exited with {process.returncode}")
        output.seek(0)
        return Cold(output.read(), seconds, sum(peaks.values()) / 1024)
