"""One trace on one cluster, under one policy."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from closeknit.adapters.core.user_code import blamed
from closeknit.models import Gang, InputError, Role
from closeknit.models.document import collector_paused
from closeknit.models.errors import quoted
from closeknit.models.trace import Job
from closeknit.planning.sweep.stored import store
from closeknit.planning.sweep.tasks import Progress
from closeknit.planning.timeline.engine import Replay
from closeknit.policies.catalogue import POLICIES
from closeknit.policies.replay.checkpoint import Checkpoint, resumed
from closeknit.policies.replay.lanes import sampled
from closeknit.policies.replay.result import RunResult, result_of
from closeknit.policies.replay.scheduler import RoundScheduler, SchedulerState
from closeknit.policies.replay.setup import Setup

_MOST_NOTES = 3


@dataclass(frozen=True)
class Checkpointing:
    file: str | Path
    threshold: int | None = None
    """The job at whose arrival the file is written. Without one, the run resumes from the file."""


def run(
    setup: Setup, checkpointing: Checkpointing | None = None, progress: Progress | None = None
) -> RunResult:
    # Rounds make millions of small objects, and no cycles. Placers and others' policies may make some.
    plain = not setup.cluster.nodes and isinstance(setup.source, str) and setup.source in POLICIES
    with collector_paused() if plain else nullcontext():
        return _run(setup, checkpointing, progress)


def _run(setup: Setup, checkpointing: Checkpointing | None, progress: Progress | None) -> RunResult:
    jobs, hosts = setup.bound()
    window = setup.window or range(len(jobs))
    point = resumed(checkpointing.file, setup) if checkpointing and checkpointing.threshold is None else None
    lanes = (str(window[lane]) for lane in sampled(len(window)))
    tally = point.tally if point else SchedulerState(turns={job: [] for job in lanes})
    rounds = RoundScheduler(setup, jobs, hosts, tally)
    replay = Replay(_for_the_engine(setup), state=point.state if point else None)
    unfinished = window.start
    with _naming(setup.policy_name, replay):
        for state in replay.turns(rounds):
            arrived = len(state.records)
            if checkpointing and checkpointing.threshold is not None and arrived > checkpointing.threshold:
                store(checkpointing.file, Checkpoint(setup.fingerprints(), state, rounds.saved()))
                checkpointing = None
            if progress:
                progress(arrived - len(state.waiting), len(jobs), setup.policy_name)
            while unfinished < arrived and unfinished not in state.waiting:
                unfinished += 1
            if unfinished >= window.stop:
                break
    if checkpointing and checkpointing.threshold is not None:
        cause = f"the window was over before job {checkpointing.threshold} came, so there is no checkpoint"
        raise InputError(cause, ("checkpoint_threshold",))
    if not (rounds.has_shared or setup.policy.built_in):
        cause = f"{setup.policy_name} never gave a job a share, so the jobs ran only on spare GPUs"
        raise InputError(cause, ("policy",))
    result = result_of(setup, jobs, replay.state.records, tally)
    notes = list(tally.notes)
    more = [f"and {len(notes) - _MOST_NOTES:,} more notes"] if len(notes) > _MOST_NOTES else []
    result.warnings = [f"{setup.policy_name}: {note}" for note in (*notes[:_MOST_NOTES], *more)]
    return result


@contextmanager
def _naming(name: str, replay: Replay) -> Iterator[None]:
    """A sweep has many policies, and each is asked many times."""
    try:
        yield
    except InputError as error:
        if error.place != ("policy",):
            raise
        who = f"{quoted(name)}, at {replay.state.now:,.0f} s"
        if error.__cause__:
            raise blamed(error.__cause__, f"policy {who}") from error.__cause__
        raise InputError(f"{who}: {error.cause}", error.place) from None


def _for_the_engine(setup: Setup) -> list[Job]:
    sizes = {job.kind.gpus for job in setup.jobs}
    gangs = {gpus: Gang(name="job", roles=(Role(name="worker", gpus=gpus),)) for gpus in sizes}
    return [Job(job.name, job.arrival, job.steps, gangs[job.kind.gpus]) for job in setup.jobs]
