"""Mutate samples of fabric files, traces, host lists and quantities for a bounded time. It is not part of CI.

    python -m benchmarks.fuzz --seconds 60 [MORE FABRIC FILES...]

A mutant must be read or refused with an `InputError` that names its file, within the time that its size
warrants. What is read must survive each export. One input of each kind of failure is kept in `--out`.
"""

import argparse
import math
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from closeknit.adapters.core.decode import decode
from closeknit.adapters.read import read, round_from
from closeknit.adapters.traces import counts, gavel
from closeknit.adapters.traces.read import trace_from
from closeknit.adapters.writers.documents import write_round
from closeknit.adapters.writers.hypernodes import write_hypernodes
from closeknit.adapters.writers.node_labels import write_node_labels
from closeknit.adapters.writers.slurm import write_topology_conf
from closeknit.models import InputError, hostlist, units
from closeknit.report.terminal.topology import topology_view

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLUSTER = read(FIXTURES.parent / "examples/replay/cluster.yaml")
CPU_SECONDS = 3

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_WORDS = [
    *"[]{}(),-=:#\"'\\/.+*&!|>\t\n \x1b\x7f\xa0\u2028\u0663\u00b2é",
    *["null", "true", "0", "-1", "007", "1e9", "9" * 30, "9" * 5000, "x" * 300, "[1-3]", "[3-1]", "{}", "[]"],
    *["node", "leaf", "GPU0", "NIC0", "NV1", "X", "N/A", "SW", "Switch", "Ca", "CPU Affinity", "a+1"],
    *[
        "nan",
        "inf",
        "1e999",
        "1e-999",
        "0001-01-01T00:00:00",
        "9999-12-31 23:59:59",
        "Unknown",
        "\0",
        "Gi",
        "d",
    ],
]


def mutated(text: str, chance: random.Random) -> str:
    for _ in range(chance.choice([1, 1, 2, 4])):
        pieces = (text.splitlines(keepends=True) if chance.random() < 0.3 else _TOKEN.findall(text)) or [""]
        at, word = chance.randrange(len(pieces)), chance.choice(chance.choice([_WORDS, pieces]))
        match chance.randrange(8):
            case 0:
                del pieces[at : at + chance.choice([1, 1, 3, 10])]
            case 1:
                pieces = chance.choice([pieces[:at], pieces[at:]])
            case 2:
                pieces.insert(at, word)
            case 3:  # a pattern that backtracks shows on a long run
                pieces.insert(
                    at, "".join(pieces[at : at + chance.randint(1, 4)])[:8] * chance.choice([2, 2, 30_000])
                )
            case 4 | 5:
                pieces = [word if piece == pieces[at] else piece for piece in pieces]
            case _:
                pieces[at] = word
        text = "".join(pieces)[:500_000]
    return text


def check_file(text: str, *others: tuple[str, bytes]) -> None:
    try:
        round = round_from([("sample", text.encode()), *others])
    except InputError as error:
        assert error.file, "the error names no file"
        return
    if 0 < len(round.nodes) < 1000:
        assert round_from([("again", write_round(round, "json").encode())]) == round, "it reads back unequal"
        list(topology_view(round))
        for write in (write_node_labels, write_hypernodes, write_topology_conf):
            with suppress(InputError):
                write(round)


def check_host_list(text: str) -> None:
    try:
        names = hostlist.expand(text, 5000)
    except ValueError as error:
        assert type(error) is ValueError and "int" not in str(error)[:30], "the error is not ours"
        return
    assert names == [""] or hostlist.expand(hostlist.compress(names)) == names, "it compresses to other names"


def check_trace(text: str) -> None:
    try:
        source = decode("sample", text.encode())
        if gavel.recognises(source):
            gavel.read(source)
            return
        jobs = trace_from(source, CLUSTER)
    except InputError as error:
        assert error.file, "the error names no file"
        return
    assert all(0 <= time < math.inf for job in jobs for time in (job.arrival, job.work)), "a time is unreal"


def check_number(text: str) -> None:
    for parse in (units.parse_bandwidth, units.parse_duration, counts.parse_counts, counts.parse_prices):
        try:
            parse(text)
        except (ValueError, InputError) as error:
            assert not re.match("could not convert|invalid literal|Exceeds the", str(error)), (
                "it is not our error"
            )
    try:
        amount = units.parse_quantity(text)
    except ValueError:
        return
    assert units.parse_quantity(units.format_quantity(amount)) == amount, "it reads back unequal"


def _too_slow(*_: object) -> NoReturn:
    raise TimeoutError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    paths = [
        *FIXTURES.glob("fabric/**/*.*"),
        *FIXTURES.glob("slurm/*"),
        FIXTURES / "v1/fabric.yaml",
        *given.samples,
    ]
    jobs = ("jobs", (FIXTURES / "slurm/jobs.yaml").read_bytes())
    checks: list[Callable[[str], None]] = [check_file, lambda text: check_file(text, jobs)]
    cases = [
        (path.read_text(), check) for path in sorted(paths) if path.name != "jobs.yaml" for check in checks
    ]
    cases += [(text, check_host_list) for text in ("r[1-2]n[08-11,3],login", "a1,a02,a3,b[9-10]x")] * 3
    traces = [*sorted(FIXTURES.glob("traces/*")), FIXTURES / "v1/policies/jobs.trace"]
    cases += [(path.read_text(), check_trace) for path in traces] * 5
    numbers = ("1.5Gi", "500m", "12e3", "300GB/s", "1h30m", "4:0:0", "h100=64,a100=1.5")
    cases += [(text, check_number) for text in numbers]

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, _too_slow)
    chance, tried = random.Random(given.seed), 0
    failures: Counter[str] = Counter()
    while time.process_time() < given.seconds:
        sample, check = chance.choice(cases)
        text, tried = mutated(sample, chance), tried + 1
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
        try:
            check(text)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            *_, last = (
                frame
                for frame in frames
                if frame.name != "_too_slow" and "site-packages" not in frame.filename
            )
            kind = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
            failures[kind] += 1
            if failures[kind] == 1:
                given.out = given.out or Path(tempfile.mkdtemp(prefix="fuzz-"))
                given.out.mkdir(parents=True, exist_ok=True)
                (kept := given.out / f"{given.seed}-{tried}.txt").write_text(text)
                print(f"{kind}: {str(error)[:200]} ({kept})", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"{tried:,} inputs, {failures.total():,} failures of {len(failures)} kinds")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
