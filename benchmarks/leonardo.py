"""200 gangs on the real switch tree of Leonardo, from the cold command: `python -m benchmarks.leonardo`."""

import json
import random
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import command
from benchmarks.rounds import SHARED

FABRIC = "data/slurm/leonardo.scontrol-show-topology.txt"


def backlog(seed: int) -> dict[str, Any]:
    rng, gangs = random.Random(seed), []
    for number in range(200):
        nodes = rng.choice([1, 1, 2, 2, 4, 4, 8, 8, 10, 16, 16, 32, 64, 128])
        rules = [
            {},
            {"required": "spine"},
            {"preferred": "spine"},
            *[{"required": "leaf"}] * 3 * (nodes <= 8),
        ]
        role = {"name": "worker", "replicas": nodes, "gpus": 4 if nodes > 1 else rng.choice([1, 2, 4])}
        gangs.append({"name": f"job-{number}", "topology": rng.choice(rules), "roles": [role]})
    return {
        "machines": {"booster": {"gpus": {"count": 4, "model": "A100", "memory": "64Gi", "nvlink": 0}}},
        "nodes": [{"name": "lrdn[0001-3456]", "machine": "booster"}],
        "gangs": gangs,
    }


def main() -> None:
    print("| seed | greedy | solver | bound | status | cold s |\n|--:|--:|--:|--:|---|--:|")
    with tempfile.TemporaryDirectory() as folder:
        jobs, stored = Path(folder) / "jobs.json", Path(folder) / "plan.json"
        for seed in range(1, 4):
            jobs.write_text(json.dumps(backlog(seed)))
            result = command.run("solve", str(SHARED / FABRIC), str(jobs), "-o", "json")
            stored.write_bytes(result.output)
            command.run("verify", str(SHARED / FABRIC), str(jobs), str(stored))
            plan = json.loads(result.output)
            cells = (
                f"{plan[key]['gpus']:,} / {plan[key]['excessHops']}" for key in ("greedy", "score", "bounds")
            )
            print(f"| {seed} | {' | '.join(cells)} | {plan['status']} | {result.seconds:.2f} |")


if __name__ == "__main__":
    main()
