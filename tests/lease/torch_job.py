"""A job as users write them: a DataLoader with workers, validation between epochs, and gloo for its ranks.

At the moment `--pause` it says so in the file `paused`, and goes on when there is a file `go`.
"""

import argparse
import os
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset

from closeknit.lease import LeaseIterator

EPOCH, EPOCHS, PAUSE_AT = 12, 2, 5


def pause():
    Path("paused").touch()
    while not Path("go").exists():
        time.sleep(0.02)


class Points(Dataset):
    def __init__(self, slow=None):
        self.slow = slow

    def __getitem__(self, number):
        if number == self.slow:
            pause()
        inputs = torch.randn(8, 4, generator=torch.Generator().manual_seed(number))
        return inputs, inputs.sin().sum(1, keepdim=True)


def any_rank(wants_to_stop):
    flag = torch.tensor(int(wants_to_stop))
    dist.all_reduce(flag, dist.ReduceOp.MAX)
    return flag.item()


def train(flags):
    dist.init_process_group("gloo")
    rank, ranks, file = dist.get_rank(), dist.get_world_size(), Path("state.pt")
    pauses = flags.pause if rank == ranks - 1 else None
    torch.manual_seed(0)
    model, done = torch.nn.Linear(4, 1), 0
    if file.exists():
        done, weights = torch.load(file)
        model.load_state_dict(weights)
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def loader(numbers, slow):
        workers = {"num_workers": flags.workers, "multiprocessing_context": flags.start}
        return DataLoader(Points(slow), None, sampler=numbers, **workers)

    def save():
        if rank == 0:
            torch.save((done, model.state_dict()), file)
        Path(f"saved-{rank}").write_text(repr((done, [one.tolist() for one in model.parameters()])))

    while done < EPOCH * EPOCHS:
        numbers = [step * ranks + rank for step in range(done, (done // EPOCH + 1) * EPOCH)]
        batches = loader(numbers, numbers[PAUSE_AT] if pauses == "fetch" else None)
        for inputs, targets in LeaseIterator(batches, save, agree=any_rank):
            loss = torch.nn.functional.mse_loss(parallel(inputs), targets)
            if pauses == "step" and done == PAUSE_AT:
                pause()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            done += 1
        if pauses == "validation":
            list(loader(range(4), 1))
    save()
    any_rank(True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--pause", choices=["step", "fetch", "validation"])
    parser.add_argument("--start", default="fork")
    parser.add_argument("--workers", type=int, default=2)
    Path(f"pid-{os.environ['RANK']}").write_text(str(os.getpid()))
    try:
        train(parser.parse_args())
    finally:
        dist.destroy_process_group()
