"""The share of GPUs allocated when Alibaba's pods ask for 130 %: `python -m benchmarks.replay.alibaba`.

As in the FGD paper, the list is shuffled and then topped up with random pods. None ever ends.

A pod that its round does not place is dropped. FGD's authors published 95.39 %, as a mean of ten seeds.
"""

import argparse
import time
from dataclasses import replace
from random import Random
from statistics import mean

import closeknit
from benchmarks.replay.settings import TRACES
from closeknit.adapters.traces.read import read_trace
from closeknit.defaults import REPLAY_EFFORT
from closeknit.models import Options, Round
from closeknit.models.trace import Job
from closeknit.planning.replay.assumptions import node_gpus
from closeknit.planning.replay.solver_scheduler import SolverScheduler
from closeknit.planning.timeline.engine import Replay

LOAD = 1.3


def inflated(pods: list[Job], gpus: int, seed: int) -> list[Job]:
    rng = Random(seed)
    listed, asked = rng.sample(pods, len(pods)), sum(pod.gpus for pod in pods)
    while (asked := asked + (pod := rng.choice(pods)).gpus) <= LOAD * gpus:
        listed.append(pod)
    return listed


def allocated(cluster: Round, pods: list[Job], size: int) -> float:
    """In rounds of `size` pods. One that its round does not place is dropped."""
    replay = Replay([replace(pod, arrival=at // size, work=len(pods)) for at, pod in enumerate(pods)])
    solving = SolverScheduler(cluster, replay, slowdown=0, fast_path=size == 1)
    for state in replay.turns(solving):
        for job in list(state.waiting):
            solving.drop(job)
        if len(state.records) == len(pods):
            break
    return sum(pods[job].gpus for job in replay.state.running) / sum(node_gpus(cluster))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 100])
    arguments = parser.parse_args()
    cluster = closeknit.read(TRACES / "openb_node_list_gpu_node.csv")
    cluster = cluster.model_copy(update={"options": Options(effort=REPLAY_EFFORT)})
    pods, gpus = read_trace(TRACES / "openb_pod_list_default.csv", cluster), sum(node_gpus(cluster))
    print("| pods in a round | GPUs allocated | by seed | CPU s a seed |\n|--:|--:|---|--:|")
    for size in arguments.sizes:
        began = time.process_time()
        shares = [allocated(cluster, inflated(pods, gpus, seed), size) for seed in arguments.seeds]
        each, seconds = ", ".join(f"{100 * one:.2f}" for one in shares), time.process_time() - began
        print(f"| {size} | {100 * mean(shares):.2f} % | {each} | {seconds / len(shares):.0f} |", flush=True)


if __name__ == "__main__":
    main()
