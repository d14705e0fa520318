"""Data-parallel training that saves when its lease ends, and resumes on the very next step.

On one machine, with or without GPUs:  torchrun --nproc-per-node 2 train.py --checkpoint run.pt
On a cluster:                          job.yaml
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from closeknit.lease import LeaseIterator

parser = argparse.ArgumentParser()
parser.add_argument("--checkpoint", type=Path, required=True, help="on a volume that every rank can read")
parser.add_argument("--steps", type=int, default=2000)
flags = parser.parse_args()

saved = torch.load(flags.checkpoint, map_location="cpu") if flags.checkpoint.exists() else {"step": 0}
done = saved["step"]
if done >= flags.steps:  # a rank that was evicted as the others finished has nobody left to wait for
    raise SystemExit(0)

has_gpu = torch.cuda.is_available()
device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if has_gpu else "cpu")
dist.init_process_group("cpu:gloo,cuda:nccl" if has_gpu else "gloo")
rank, ranks = dist.get_rank(), dist.get_world_size()

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
if done:
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
parallel = DistributedDataParallel(model)


def batches():
    """Made-up data. A batch depends only on its step and rank, so a resumed run sees just what is left."""
    for step in range(done, flags.steps):
        inputs = torch.randn(64, 16, generator=torch.Generator().manual_seed(step * ranks + rank))
        yield inputs.to(device), inputs.sin().sum(1, keepdim=True).to(device)


def save():
    """Under another name first, so that a kill leaves the last checkpoint whole."""
    if rank == 0:
        draft = flags.checkpoint.with_suffix(".new")
        torch.save({"step": done, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, draft)
        draft.replace(flags.checkpoint)
    print(f"rank {rank} stops after step {done}", flush=True)


def any_rank(wants_to_stop):
    """The flag stays on the CPU, so that no step waits for its GPU."""
    flag = torch.tensor(int(wants_to_stop))
    dist.all_reduce(flag, dist.ReduceOp.MAX)
    return flag.item()


print(f"rank {rank} starts after step {done}", flush=True)
try:
    for inputs, targets in LeaseIterator(batches(), checkpoint=save, agree=any_rank):
        loss = torch.nn.functional.mse_loss(parallel(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        done += 1
    save()
    any_rank(True)  # no rank succeeds before the last checkpoint is there
finally:
    dist.destroy_process_group()
