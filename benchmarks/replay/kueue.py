"""`best-fit` beside Kueue's own code, on the same rounds: `python -m benchmarks.replay.kueue`."""

import json

from benchmarks.rounds import SHARED
from closeknit.models import Gang, Locality, Round
from closeknit.placers import best_fit
from closeknit.planning.generated import generate
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.planning.replay.baselines.request import RequestBuilder
from closeknit.state.cluster.tree import Cluster


def _gpus(gang: Gang) -> int:
    return gang.roles[0].replicas * gang.roles[0].gpus


def started_gpus(round: Round, order: str) -> int:
    """Gangs go in the round's order, or the `largest` first. Kueue knows nothing of NVLink inside a node."""
    room, started = FreeCapacity(round, Cluster(round)), 0
    requests, waiting = RequestBuilder(room), [gang for gang in round.gangs if not gang.placement]
    for gang in round.gangs:
        room.take(gang.roles[0], gang.placement)
    for gang in sorted(waiting, key=_gpus, reverse=True) if order == "largest" else waiting:
        role = gang.roles[0].model_copy(update={"locality": Locality()})
        if request := requests.of(gang, room.slots(role)):
            room.seat(role, best_fit(*request))
            started += _gpus(gang)
    return started


def compared(size: str) -> dict[str, tuple[int, int]]:
    """The GPUs that the baseline starts and those that Kueue did, by round and order."""
    found: dict[str, tuple[int, int]] = {}
    for name, orders in json.loads((SHARED / "data/peers/kueue.json").read_text())["results"].items():
        family, its_size, seed = name.split("-")
        if its_size == size:
            round = generate(family, size, int(seed))
            found |= {f"{name} {at}": (started_gpus(round, at), orders[at]["gpus"]) for at in orders}
    return found


def main() -> None:
    print("| GPUs | runs | equal to Kueue | largest difference |\n|---|--:|--:|--:|")
    for size in ("1k", "10k", "100k"):
        gaps = [abs(ours / theirs - 1) for ours, theirs in compared(size).values()]
        print(f"| {size} | {len(gaps)} | {gaps.count(0)} | {100 * max(gaps):.2f} % |", flush=True)


if __name__ == "__main__":
    main()
