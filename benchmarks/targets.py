"""Speed, and plans for shared clusters, beside their targets: `python -m benchmarks.targets`.

With `--before CHECKOUT`, each row of speed is measured on that code too. Times are by the wall clock, so the
machine must be idle. The row `binding` takes four minutes, and is measured only if it is named.
The row `shared` is the table of `benchmarks.shared_cluster`.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import awkward, shared_cluster, speed
from benchmarks.variations import varied

ROWS = {
    "cold": ("the whole cold command, 10,000 GPUs, limit 1 s", "1.5 s; all searched"),
    "greedy": ("greedy at 100,000 GPUs", "2 s"),
    "limit": ("`islands` and `tenants` at 100,000 GPUs, limit 5 s", "5 s"),
    "tiny": ("50,000 gangs of one GPU", "2 s"),
    "next": ("the next round, `tenants` at 10,000 GPUs, against a cold solve", "10 %; as good"),
    "loop": ("60 rounds on 1,024 GPUs", "median 0.15 s; no worse"),
    "binding": ("binding, against kube-scheduler: plain pods; 8-GPU claims", "2 and 10 times"),
}


def _write_rounds(folder: Path, rows: list[str], seed: int) -> None:
    sizes = {"10k": "cold" in rows, "100k": "greedy" in rows or "limit" in rows}
    for size in filter(sizes.get, sizes):
        for family in speed.FAMILIES:
            (folder / f"{family}-{size}.json").write_text(json.dumps(varied(family, size, seed, [])))
    (folder / "tiny.json").write_text(json.dumps(awkward.tiny_gangs(random.Random(seed))))


def _measure(checkout: Path, row: str, folder: Path, seed: int) -> str:
    """Both checkouts are compiled once, as an installed package is, into a folder of their own."""
    env = os.environ | {"PYTHONPATH": str(checkout), "PYTHONPYCACHEPREFIX": str(folder / "compiled")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    program = (
        ["-m", "benchmarks.binder"] if row == "binding" else ["-P", speed.__file__, row, folder, str(seed)]
    )
    printed = subprocess.check_output([sys.executable, *program], cwd=checkout, env=env, text=True)
    return "; ".join(printed.strip().rpartition("\n\n")[2].splitlines())


def _speed_table(checkouts: dict[str, Path], rows: list[str], seed: int) -> None:
    print(f"| | {' | '.join(checkouts)} | target |\n" + "|---" * (len(checkouts) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        _write_rounds(Path(folder), rows, seed)
        for row in rows:
            cells = [_measure(checkout, row, Path(folder), seed) for checkout in checkouts.values()]
            print(f"| {ROWS[row][0]} | {' | '.join(cells)} | {ROWS[row][1]} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [*(row for row in ROWS if row != "binding"), "shared"]
    parser.add_argument("--rows", nargs="+", choices=[*usual, "binding"], default=usual)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    checkouts = {"before": options.before.resolve()} if options.before else {}
    if rows := [row for row in options.rows if row in ROWS]:
        _speed_table(checkouts | {"now": Path(__file__).resolve().parents[1]}, rows, options.seed)
    if "shared" in options.rows:
        print()
        shared_cluster.table()


if __name__ == "__main__":
    main()
