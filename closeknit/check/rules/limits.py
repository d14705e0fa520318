"""A queue stays within its limit, and its gangs that are not preemptible within its quota."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from closeknit.check.pods import GangPods
from closeknit.check.queues import QueueStanding, by_model
from closeknit.check.trial import Faults, Trial
from closeknit.models.queue import GpuAmount
from closeknit.models.units import from_thousandths, thousandths


class _Cap(NamedTuple):
    """In thousandths of a GPU."""

    queue: str
    kind: str
    what: str
    most: int
    held: int
    """Before the plan."""


def check(trial: Trial) -> Faults:
    if not trial.round.queues:
        return
    change: Counter[_Cap] = Counter()
    last: dict[_Cap, str] = {}
    for evicted in trial.evicted.values():
        for cap, gpus in _counted(trial, evicted.gone):
            change[cap] -= gpus
    for placed in trial.gangs:
        for cap, gpus in _counted(trial, placed.new):
            change[cap] += gpus
            last[cap] = placed.gang.name
    for cap, gang in last.items():
        if (held := cap.held + change[cap]) > cap.most:
            holder = (
                cap.queue if cap.kind == "limit" else f"the gangs of {cap.queue} that are not preemptible"
            )
            most = f"the {cap.kind} is {from_thousandths(cap.most)}"
            yield gang, f"it brings {holder} to {from_thousandths(held)} {cap.what}, and {most}"


def _counted(trial: Trial, pods: GangPods) -> Iterator[tuple[_Cap, int]]:
    """Each cap that these pods count toward, and by how much."""
    if not pods.gpus:
        return
    gang, queues = pods.gang, trial.standing.queues
    listed = (pod for placed in pods.roles for pod, _ in placed.pods.values())
    models = by_model(gang, listed, trial.cluster.sites) if trial.standing.counts_models else {}
    for name in queues[gang.queue or ""].line:
        standing = queues[name]
        limit, quota = standing.queue.limit, _binding_quota(standing, gang.preemptible)
        if isinstance(limit, int | float):
            yield _Cap(name, "limit", "GPUs", thousandths(limit), standing.held), pods.gpus
        if isinstance(quota, int | float):
            yield _Cap(name, "quota", "GPUs", thousandths(quota), standing.firm), pods.gpus
        for model, gpus in models.items():
            what = f"{model} GPUs" if model else "GPUs of unknown model"
            if isinstance(limit, dict) and model in limit:
                yield (
                    _Cap(name, "limit", what, thousandths(limit[model]), standing.held_by_model[model]),
                    gpus,
                )
            if isinstance(quota, dict):
                most = thousandths(quota.get(model or "", 0))
                yield _Cap(name, "quota", what, most, standing.firm_by_model[model]), gpus


def _binding_quota(standing: QueueStanding, preemptible: bool) -> GpuAmount | None:
    return None if preemptible or standing.queue.borrowing == "any" else standing.queue.quota
