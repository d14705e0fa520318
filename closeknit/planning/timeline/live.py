"""The gangs of a snapshot as the jobs of a replay. Its moment is 0, so they have arrived by then."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from closeknit.models import Gang, Pod, Role, Round
from closeknit.models.gang import HoldEnd
from closeknit.models.trace import Job
from closeknit.planning.timeline.state import JobPlacement
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.as_held import as_held, at_minimum
from closeknit.state.gangs.minimum import has_minimum, held_pods, milli_gpus

_FOR_EVER = HoldEnd.model_construct(seconds=math.inf)
_OF_ONE_JOB = {
    "name": "job",
    "waited": 0,
    "duration": None,
    "ran_for": None,
    "hold": None,
    "hold_until": None,
    "placement": (),
}
"""What the gang that alike jobs share does not have."""


@dataclass(frozen=True)
class LiveJobs:
    """In order of arrival. Each runs to its limit, and one that states none for ever."""

    jobs: Sequence[Job]
    seats: dict[int, JobPlacement]
    """Of those that run. Their pods name their GPUs."""

    def age(self, job: int) -> float:
        return -self.jobs[job].arrival if job in self.seats else 0

    def lasting(self, run_time: Callable[[Job, float], float]) -> Self:
        """With other true run times in all, each from the job and its age. A daemon still never ends."""
        jobs = (
            replace(job, work=run_time(job, self.age(number)))
            if job.gpus or job.estimate is not None
            else job
            for number, job in enumerate(self.jobs)
        )
        return replace(self, jobs=list(jobs))

    def followed_by(self, arrivals: Iterable[Job]) -> Self:
        """They come in order, from 0 on."""
        return replace(self, jobs=[*self.jobs, *arrivals])


def live_jobs(round: Round, one_role: bool = False) -> LiveJobs:
    """With `one_role` they are as a trace has them, and a running gang is a job for each size of its pods."""
    up, listed = round.nodes_up(), list[tuple[Job, tuple[Pod, ...]]]()
    names, shared = _GpuNames(round), dict[str, Gang]()
    for gang in round.occupants():
        held = held_pods(gang, up)
        runs = bool(held and (gang.hold or has_minimum(gang, up)))
        whole = as_held(gang, names.given(gang, held)) if runs else at_minimum(gang)
        age = gang.ran_for or 0 if runs else 0
        limit = None if gang.duration is None else age + gang.duration
        for part in _of_one_role(whole) if one_role else [whole]:
            asks = part.replace(**_OF_ONE_JOB)
            job = Job(
                gang.name,
                -age if runs else -gang.waited,
                math.inf if limit is None else limit,
                shared.setdefault(asks.model_dump_json(), asks),
                limit,
                account=gang.queue,
                held_until=gang.hold_until or _FOR_EVER if gang.hold and not runs else None,
            )
            listed.append((job, part.placement))
    listed.sort(key=lambda one: one[0].arrival)
    seats = {number: JobPlacement(job.gpus, 1, pods) for number, (job, pods) in enumerate(listed) if pods}
    return LiveJobs([job for job, _ in listed], seats)


def _of_one_role(gang: Gang) -> Iterator[Gang]:
    """Roles without GPUs are left out if any has some, and so are the rules between pods."""
    roles = sorted(gang.roles, key=lambda role: -role.replicas * role.milli_gpus)
    by_size: dict[int, list[Role]] = defaultdict(list)
    for role in [role for role in roles if role.gpus] or roles[:1]:
        by_size[role.milli_gpus].append(role)
    plain = gang.replace(affinity=(), anti_affinity=(), spread=())
    for size, (role, *alike) in by_size.items():
        own = {role.name, *(one.name for one in alike)}
        pods = [pod for pod in gang.placement if pod.role in own]
        gpus = milli_gpus(gang, pods) if pods else sum(one.replicas * one.milli_gpus for one in roles)
        count = -(-gpus // size) if size else role.replicas
        slices = role.slices if count == role.replicas else ()
        flavors = (one.replace(roles=(role.name,)) for one in gang.flavors if role.name in (one.roles or own))
        yield plain.replace(
            roles=(role.replace(replicas=count, min_replicas=None, slices=slices),),
            flavors=tuple(flavors),
            placement=tuple(pod.replace(role=role.name, index=index) for index, pod in enumerate(pods)),
        )
        if not pods:
            return


class _GpuNames:
    """A pod that names no GPUs gets the lowest-numbered that are free, of those that suit it if it can."""

    def __init__(self, round: Round) -> None:
        self._sites = Cluster(round).sites
        pods = (pod for gang in round.occupants() for pod in gang.placement)
        self._taken = {(pod.node, gpu) for pod in pods for gpu in pod.gpus}

    def given(self, gang: Gang, pods: Sequence[Pod]) -> tuple[Pod, ...]:
        roles = {role.name: role for role in gang.roles}
        return tuple(pod if pod.gpus else self._named(roles[pod.role], pod) for pod in pods)

    def _named(self, role: Role, pod: Pod) -> Pod:
        layout = self._sites[pod.node].layout
        suitable = layout.suitable(role)
        ordered = sorted(layout.gpus, key=lambda gpu: gpu not in suitable)
        gpus = tuple(islice((gpu for gpu in ordered if (pod.node, gpu) not in self._taken), role.gpus))
        self._taken.update((pod.node, gpu) for gpu in gpus)
        return pod.replace(gpus=gpus)
