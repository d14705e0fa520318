"""Mutate the sample fabric files and host lists for a bounded time. It is not part of CI.

    python -m benchmarks.fuzz_fabrics --seconds 60 [MORE SAMPLES...]

A mutant must be read or refused with an `InputError` that names its file, within the time that its size
warrants. What is read must survive each export. One input of each kind of failure is kept in `--out`.
"""

import argparse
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

from closeknit.adapters.read import round_from
from closeknit.adapters.writers.documents import write_round
from closeknit.adapters.writers.hypernodes import write_hypernodes
from closeknit.adapters.writers.node_labels import write_node_labels
from closeknit.adapters.writers.slurm import write_topology_conf
from closeknit.models import InputError, hostlist
from closeknit.report.topology_view import topology_view

FIXTURES = Path(__file__).parents[1] / "fixtures"
CPU_SECONDS = 3

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_WORDS = [
    *"[]{}(),-=:#\"'\\/.+*&!|>\t\n \x1b\x7f\xa0\u2028\u0663\u00b2é",
    *["null", "true", "0", "-1", "007", "1e9", "9" * 30, "9" * 5000, "x" * 300, "[1-3]", "[3-1]", "{}", "[]"],
    *["node", "leaf", "GPU0", "NIC0", "NV1", "X", "N/A", "SW", "Switch", "Ca", "CPU Affinity", "a+1"],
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
