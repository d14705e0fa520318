"""Twenty scenarios in one run, beside twenty solves of the same rounds at the same effort.

python -m benchmarks.whatif [--size 10k] [--families busy tenants]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any, TypeVar

import closeknit
from closeknit.adapters.read import round_from
from closeknit.adapters.writers.documents import write_round
from closeknit.defaults import PLANNING_EFFORT
from closeknit.models import Round
from closeknit.planning.generated import FAMILIES, generate
from closeknit.state.topology_index import TopologyIndex

Value = TypeVar("Value")


def twenty(round: Round, seed: int) -> list[dict[str, Any]]:
    dice, tree = Random(seed), TopologyIndex(round)
    racks = [domain.name for domain in dice.sample(tree.domains(tree.narrowest), 4)]
    nodes = [node.name for node in dice.sample(round.nodes, 8)]
    running = dice.sample([gang.name for gang in round.gangs if gang.placement], 3)
    waiting = dice.sample([gang.name for gang in round.gangs if not gang.placement], 3)
    roles = [{"name": "worker", "replicas": count, "gpus": 4} for count in (8, 16, 64)]
    return [
        *({"drain": rack} for rack in racks[:2]),
        *({"fail": rack} for rack in racks[2:]),
        {"fail": tree.domains(tree.levels[0])[0].name},
        *({"drain": nodes[start : start + 2]} for start in range(0, 8, 2)),
        *({"add": {"racks": count}} for count in (1, 4)),
        *({"finish": gang} for gang in running),
        *({"submit": {"name": "new", "roles": [role]}} for role in roles),
        *({"priorities": {gang: 1000}} for gang in waiting),
    ]


def _timed(work: Callable[[], Value]) -> tuple[Value, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def _row(family: str, size: str, seed: int, effort: int) -> str:
    round = generate(family, size, seed)
    options = round.options.model_copy(update={"effort": effort})
    round, scenarios = round.model_copy(update={"options": options}), twenty(round, seed)
    file = [("round.json", write_round(round, "json").encode())]
    comparison, before = _timed(lambda: closeknit.whatif(round_from(file), scenarios))
    reading = solving = 0.0
    ours = theirs = 0.0
    for result in comparison.scenarios[1:]:
        reading += _timed(lambda: round_from(file))[1]
        plan, seconds = _timed(partial(closeknit.solve, result.round))
        solving += seconds
        ours, theirs = ours + result.plan.score.gpus, theirs + plan.score.gpus
    # Before and after the solves, so that a drift in the machine's speed falls on both.
    together = (before + _timed(lambda: closeknit.whatif(round_from(file), scenarios))[1]) / 2
    times = " | ".join(f"{seconds:.1f}" for seconds in (together, reading + solving, solving))
    return f"| {family} | {times} | {ours:,.0f} | {theirs:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="10k")
    parser.add_argument("--families", nargs="+", default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--effort", type=int, default=PLANNING_EFFORT)
    arguments = parser.parse_args()
    closeknit.whatif(generate("busy", "tiny", 0), [{}])  # imports
    print("| family | `whatif`, s | twenty solves, s | without reading | GPUs started | by the solves |")
    print("|---|--:|--:|--:|--:|--:|")
    for family in arguments.families:
        print(_row(family, arguments.size, arguments.seed, arguments.effort), flush=True)


if __name__ == "__main__":
    main()
