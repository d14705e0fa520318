"""The outputs of `solve` that start pods. Unlike a plan, they cannot say that a victim has to go first."""

from collections.abc import Callable, Sequence

from closeknit.adapters.core.source import Part
from closeknit.adapters.fabric.part import FabricPart
from closeknit.adapters.slurm.records import SlurmPart
from closeknit.cli import streams
from closeknit.models import Eviction, InputError, Plan, Round
from closeknit.models.words import some
from closeknit.planning.startable import awaited_evictions
from closeknit.state.outcome import Outcome


def writer(round: Round, parts: Sequence[Part], gang: str | None, output: str) -> Callable[[Plan], str]:
    if output == "manifests":
        from closeknit.adapters.kubernetes.files.placed import write_manifests

        return lambda plan: write_manifests(round, plan, parts, gang)

    from closeknit.adapters.writers.hostfile import write_hostfile
    from closeknit.adapters.writers.slurm import write_node_lists, write_slurm_hostfile

    write = {"hostfile": write_hostfile, "nodelist": write_node_lists}.get(output, write_slurm_hostfile)
    return lambda plan: write(round, plan, gang)


def check_running_jobs_are_known(round: Round, parts: Sequence[Part], output: str) -> None:
    """A network or a configuration describes an empty cluster, on which any node looks free."""
    is_bare = round.scheduler == "slurm" or any(isinstance(part, FabricPart) for part in parts)
    is_live = any(part.is_cluster or (isinstance(part, SlurmPart) and part.is_live) for part in parts)
    if is_bare and not is_live and not round.now and not any(gang.placement for gang in round.occupants()):
        cause = "no file says what runs, so the nodes might be busy. Add `closeknit snapshot --slurm`,"
        raise InputError(f"{cause} or the output of `scontrol show jobs` or `squeue`.", (f"-o {output}",))


def emit_places(
    round: Round, plan: Plan, gang: str | None, after_evictions: bool, write: Callable[[Plan], str]
) -> bool:
    """False if nothing is written because gangs wait: `gang`, or without one all that might start."""
    awaited = {name: own for name, own in awaited_evictions(round, plan).items() if gang in (None, name)}
    waits = [f"{name} can start only after {_in_words(own)}" for name, own in awaited.items()]
    faults, is_withheld = _faults(round, plan, gang), bool(awaited) and not after_evictions
    if is_withheld:
        waits = [f"{wait}, so it is left out. --after-evictions includes it" for wait in waits]
        plan = _without(plan, set(awaited))
    text = "" if gang is not None and (faults or is_withheld) else write(plan)
    is_failure = not text and bool(faults or is_withheld)
    for line in (*waits, *faults):
        (streams.error if is_failure else streams.warn)(line)
    streams.emit(text)
    return not is_failure


def _in_words(evictions: Sequence[Eviction]) -> str:
    gone = [f"{one.gang} has {'left' if one.action == 'move' else 'been stopped'}" for one in evictions]
    return some(gone, 8)


def _without(plan: Plan, gangs: set[str]) -> Plan:
    """A gang that shrinks for them is left out too."""
    placements = tuple(one for one in plan.placements if one.gang not in gangs)
    return plan.model_copy(update={"placements": placements, "evictions": ()})


def _faults(round: Round, plan: Plan, gang: str | None) -> list[str]:
    """Why the gang, or the first of those that wait, has no places once the plan is carried out."""
    outcome = Outcome(round, plan)
    waiting = [one for one in plan.unplaced if gang in (None, one.gang)]
    if gang is not None and not outcome.lacking(gang, outcome.after(gang)):
        return []
    if waiting:
        others = f" ({len(waiting) - 1:,} more wait too)" if len(waiting) > 1 else ""
        return [f"{waiting[0].gang} waits: {waiting[0].message}{others}"]
    return [f"{gang} is preempted"] if gang in outcome.evicted else []
