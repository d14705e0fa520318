"""A small training job: it fits a line by gradient descent, at the pace of a pretend GPU.

    python -m deploy.local.trainer NAME STEPS RANKS '{"H100": 40, "A100": 10}'

Each rank notes every step in NAME-RANK.steps. It loads nothing heavy, so that it starts at once.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

from closeknit.lease import LeaseIterator


def descended(weights: list[float], step: int) -> list[float]:
    """The points are noisy and the steps small, so the result depends on every step and on their order."""
    x, noise = step * 37 % 101 / 101, step * 53 % 17 / 17 - 0.5
    error = weights[0] * x + weights[1] - (3 * x + 1 + noise)
    return [weights[0] - 1e-4 * error * x, weights[1] - 1e-4 * error]


def _peers(name: str, rank: int, ranks: int) -> list[socket.socket]:
    """Rank 0 has all others, and they have rank 0."""
    own, path = socket.socket(socket.AF_UNIX), f"{name}.socket"
    if rank:
        while own.connect_ex(path):
            time.sleep(0.01)
        return [own]
    Path(path).unlink(missing_ok=True)
    own.bind(path)
    own.listen()
    with own:
        return [own.accept()[0] for _ in range(ranks - 1)]


def train(name: str, steps: int, ranks: int, rate: float) -> None:
    rank, file = int(os.environ.get("JOB_COMPLETION_INDEX", 0)), Path(f"{name}.json")
    state = json.loads(file.read_text() if file.exists() else '{"step": 0, "weights": [0.0, 0.0]}')
    if state["step"] == steps:
        return
    peers = _peers(name, rank, ranks)

    def agree(stop: bool) -> bool:
        if rank:
            peers[0].sendall(bytes([stop]))
            return bool(peers[0].recv(1)[0])
        stop = max([stop, *(bool(peer.recv(1)[0]) for peer in peers)])
        for peer in peers:
            peer.sendall(bytes([stop]))
        return stop

    def save() -> None:
        if not rank:
            (draft := file.with_suffix(".new")).write_text(json.dumps(state))
            draft.replace(file)

    with Path(f"{name}-{rank}.steps").open("a", buffering=1) as notes:
        due = time.monotonic()
        for step in LeaseIterator(range(state["step"], steps), save, agree=agree if peers else None):
            state.update(step=step + 1, weights=descended(state["weights"], step))
            print(step, file=notes)
            due += 1 / rate
            time.sleep(max(0, due - time.monotonic()))
    save()


if __name__ == "__main__":
    train(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), json.loads(sys.argv[4])[os.environ["PRETEND_GPU"]])
