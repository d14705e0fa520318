"""The jobs of a study: read from any trace, and with their arrivals scaled to a load."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from closeknit.adapters.core.source import SourceLocation, Text
from closeknit.adapters.traces import gavel
from closeknit.adapters.traces.read import trace_from
from closeknit.models import InputError, Round
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.throughputs import JobKind, Throughputs
from closeknit.models.trace import TrainingJob
from closeknit.models.words import counted
from closeknit.policies.cluster import PolicyCluster
from closeknit.policies.replay.setup import rates_of

GAVELS_TABLE = "simulation_throughputs.json"


def table_near(trace: str | Path | None) -> Path | None:
    """Gavel's throughputs: in this folder, as Gavel has it, or beside the trace."""
    folders = [Path(), *([Path(trace).parent] if trace else [])]
    return next((folder / GAVELS_TABLE for folder in folders if (folder / GAVELS_TABLE).is_file()), None)


def in_steps(text: Text) -> list[TrainingJob]:
    jobs = gavel.read(text)
    ordered = sorted(jobs, key=lambda job: job.arrival)
    if early := next((job for job, listed in zip(ordered, jobs, strict=True) if job is not listed), None):
        cause = "arrives before a job above it. Jobs keep their names, and a window counts them by arrival."
        SourceLocation(text.file, early.line).warn(cause)
    return ordered


def in_seconds(text: Text, cluster: PolicyCluster) -> list[TrainingJob]:
    """A trace of run times, whose jobs are as fast on one type as on another."""
    listed, spot = trace_from(text, cluster.nodes or Round()), SourceLocation(text.file)
    jobs = []
    for job in listed:
        role = job.asks.roles[0]
        if gpus := role.replicas * role.gpus:
            kind = JobKind("", gpus)
            jobs.append(TrainingJob(job.name, kind, job.work, job.arrival, line=job.line, asks=job.asks))
    if not jobs:
        raise spot.error("has no job that uses a GPU")
    if len(jobs) < len(listed):
        spot.warn(f"left out {counted(len(listed) - len(jobs), 'job')} without GPUs")
    if any(job.asks.roles[0].gpu_share for job in listed):
        spot.warn("under a policy, a job that asks for part of a GPU takes a whole one")
    if any(job.asks.priority or job.asks.queue for job in listed):
        spot.warn("the policy alone decides who runs, so priorities and queues are not used")
    needs_nodes = (job.asks.topology.required or job.asks.roles[0].gpu_memory for job in listed)
    if not cluster.nodes and any(needs_nodes):
        spot.warn("a cluster of counts has no nodes, so required levels and GPU memory are not used")
    return jobs


def at_load(
    jobs: Sequence[TrainingJob], load: str, table: Throughputs, cluster: PolicyCluster
) -> list[TrainingJob]:
    """`load` is jobs an hour, such as `6/h`, or the share of the GPUs that they would keep busy."""
    match = re.fullmatch(r"\s*([0-9]*\.?[0-9]+)\s*(%|/h)?\s*", load)
    amount = float(match[1]) / (100 if match[2] == "%" else 1) if match else math.nan
    if not match or not 0.001 <= amount < (1e6 if match[2] == "/h" else 10):
        forms = "a share such as 0.8 or 80%, or jobs an hour such as 6/h"
        raise InputError(f"must be {forms}, not {quoted(load)}")
    first, span = jobs[0].arrival, jobs[-1].arrival - jobs[0].arrival
    if not span and len(jobs) > 1:
        raise InputError("needs jobs that arrive at different times")
    if match[2] == "/h":
        wanted = 3600 * (len(jobs) - 1) / amount
    else:
        wanted = sum(_cluster_seconds(job, table, cluster) for job in jobs) / amount
    if wanted > MAX_SECONDS:
        raise InputError("would spread the arrivals over more than the limit of ten years", code="pastLimit")
    return [replace(job, arrival=round((job.arrival - first) * wanted / (span or 1), 3)) for job in jobs]


def _cluster_seconds(job: TrainingJob, table: Throughputs, cluster: PolicyCluster) -> float:
    """How long the whole cluster would take over it, at its speed on a mean GPU."""
    rates = rates_of(job, table, cluster)
    speed = sum(count * rates.get(gpu_type, 0) for gpu_type, count in cluster.gpus.items())
    return job.kind.gpus * job.steps / speed if speed else 0
