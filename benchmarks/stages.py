"""What each operator of the search adds, by leaving it out: `python -m benchmarks.stages`.

The solves count effort and not time, so the table is the same on any machine.

A cell has GPUs started / excess hops, and in brackets the plans proven optimal. A minus is a seed that got
worse on some objective, and a plus one that got better. `chassis` adds a third level.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from statistics import mean
from unittest.mock import patch

import closeknit
from benchmarks import awkward
from benchmarks.variations import varied
from closeknit.models.steps import better
from closeknit.solver.lns.neighbourhoods import Neighbourhood, Neighbourhoods
from closeknit.solver.search import loop, operators

ROUNDS = ("nvl72,10k", "busy,10k", "islands,10k", "tenants,10k", "tenants,tiny", "busy,10k,chassis")


def _without(kind: str) -> Callable[..., Neighbourhood | None]:
    pick = Neighbourhoods.pick

    def other(self: Neighbourhoods, gap: int) -> Neighbourhood | None:
        drawn = (pick(self, gap) for _ in range(8))
        return next((found for found in drawn if found and found.kind != kind), None)

    return other


def _dropping(*dropped: loop.Operator) -> list[AbstractContextManager[object]]:
    lists = {name: getattr(loop, name) for name in ("OPENING", "EACH_TURN", "CLOSING")}
    return [
        patch.object(loop, name, [one for one in own if one not in dropped]) for name, own in lists.items()
    ]


LEFT_OUT: dict[str, list[AbstractContextManager[object]]] = {
    "nothing": [],
    "the arc-flow model": _dropping(operators.dive_once, operators.dive_at_another_level),
    "further dives": _dropping(operators.dive_again),
    "branch and bound": _dropping(operators.branch_and_bound),
    "the eviction model": _dropping(
        operators.solve_with_victims, operators.settle_spines, operators.trade_in_spines
    ),
    "ruin and recreate": _dropping(
        operators.recreate_around_evictions,
        operators.recreate_what_the_milp_cannot_see,
        operators.recreate_where_the_milp_trails,
    ),
    "CP-SAT, whole": _dropping(operators.solve_small_round),
    "CP-SAT, leaves": [patch.object(Neighbourhoods, "pick", _without("leaves"))],
    "CP-SAT, nodes": [patch.object(Neighbourhoods, "pick", _without("nodes"))],
    "all but greedy": _dropping(*loop.OPENING, *loop.EACH_TURN, *loop.CLOSING),
}


def _rounds(name: str, seeds: int, effort: int) -> Iterator[closeknit.Round]:
    for seed in range(1, seeds + 1):
        if name in awkward.ROUNDS:
            round = closeknit.Round.parse(awkward.ROUNDS[name](random.Random(seed)))
        else:
            family, size, *changes = name.split(",")
            round = closeknit.Round.parse(varied(family, size, seed, changes))
        yield round.model_copy(update={"options": round.options.model_copy(update={"effort": effort})})


def _column(rounds: list[closeknit.Round]) -> Iterator[str]:
    whole = None
    for changes in LEFT_OUT.values():
        with ExitStack() as stack:
            for change in changes:
                stack.enter_context(change)
            plans = list(map(closeknit.solve, rounds))
        costs = [closeknit.verify(round, plan).costs for round, plan in zip(rounds, plans, strict=True)]
        whole = whole or costs
        marks = ("−" * better(a, b) + "+" * better(b, a) for a, b in zip(whole, costs, strict=True))
        gpus, hops = mean(p.score.gpus for p in plans), mean(p.score.excess_hops for p in plans)
        proven = sum(plan.status == "optimal" for plan in plans)
        yield f"{gpus:,.0f} / {hops:.0f} ({proven}) {''.join(sorted(marks))}".strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rounds", nargs="*", default=ROUNDS, help="FAMILY,SIZE[,VARIATION], or an awkward one"
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--effort", type=int, default=1000)
    arguments = parser.parse_args()
    columns = [
        list(_column(list(_rounds(name, arguments.seeds, arguments.effort)))) for name in arguments.rounds
    ]
    print(f"| left out | {' | '.join(name.replace(',', ' ') for name in arguments.rounds)} |")
    print("|---|" + "--:|" * len(columns))
    for row in zip(LEFT_OUT, *columns, strict=True):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
