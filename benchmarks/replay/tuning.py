"""The tuned options, and one change to them at a time: `python -m benchmarks.replay.tuning`.

Greedy alone, on a seed that the reported table does not use.
"""

import argparse

from benchmarks.replay import ratios, settings
from closeknit.models.defaults import TUNED
from closeknit.planning.replay.simulation import SOLVER, Conditions, Simulation

CHANGES: dict[str, dict[str, int]] = {
    "none": {},
    "starvationAfter 30m": {"starvation_after": 1800},
    "moveBudget 64": {"move_budget": 64},
    "patience 20m": {"patience": 1200},
    "starvationAfter 24h": {"starvation_after": 86_400},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", nargs="+", choices=settings.CLUSTERS, default=settings.available())
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    print(ratios.header("cluster", "change"))
    for name in arguments.clusters:
        cluster, jobs = settings.cluster(name), settings.jobs(name, 4000, arguments.seed)
        theirs = Simulation(cluster, jobs, Conditions()).run("best-fit").figures
        for change in arguments.changes:
            options = TUNED.model_copy(update={"effort": 0, **CHANGES[change]})
            ours = Simulation(cluster.model_copy(update={"options": options}), jobs, Conditions()).run(SOLVER)
            print(ratios.row([name, change], [(ours.figures, theirs)]), flush=True)


if __name__ == "__main__":
    main()
