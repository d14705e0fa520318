"""A scheduler's loop on 1,024 GPUs, five minutes to a round: `python loop.py [ROUNDS]`."""

import random
import statistics
import sys
import time
from collections import Counter

import closeknit

rng = random.Random(1)
nodes = [{"name": f"l{n}n[1-16]", "topology": {"spine": f"s{n // 4}", "leaf": f"l{n}"}} for n in range(8)]
cluster = {"levels": ["spine", "leaf"], "machines": {"hgx": {"gpus": 8}}, "defaultMachine": "hgx"}
round = closeknit.Round.parse(cluster | {"nodes": nodes})


def arrival(name):
    return {
        "name": name,
        "priority": rng.choice([0, 0, 10]),
        "preemptible": rng.random() < 0.6,
        "duration": rng.randint(10, 120) * 60,
        "topology": {"required": "spine"},
        "roles": [{"name": "worker", "replicas": rng.choice([1, 1, 2, 4, 8, 16]), "gpus": 8}],
    }


seconds = []
for number in range(int(sys.argv[1]) if sys.argv[1:] else 60):
    round = round.with_gangs(arrival(f"job-{number}-{n}") for n in range(2))
    started = time.perf_counter()
    plan = closeknit.solve(round)
    seconds.append(time.perf_counter() - started)
    # A real scheduler now stops the pods of plan.evictions, and then starts those of plan.placements.
    waiting = dict(Counter(one.reason for one in plan.unplaced))
    print(f"{number}: {plan.score.gpus} GPUs start, {plan.score.preempted_gpus} stop; waiting: {waiting}")
    round = closeknit.apply(round, plan, elapsed="5m")
    round = round.without_gangs(gang.name for gang in round.gangs if gang.placement and not gang.duration)

print(f"{len(seconds)} rounds, and a median answer in {1000 * statistics.median(seconds):.0f} ms")
