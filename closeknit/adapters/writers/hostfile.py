"""MPI hostfiles: where each rank runs."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from closeknit.adapters.outcome import Outcome, Pods
from closeknit.models import Gang, InputError, Plan, Pod, Round
from closeknit.models.errors import quoted


def write_hostfile(round: Round, plan: Plan, only: str | None = None) -> str:
    """All ranks of the gangs that the plan changes, or of `only` that gang, changed or not."""
    return "".join(
        f"{line}\n" for gang, pods in whole_gangs(round, plan, only) for line in _lines(gang, pods)
    )


def whole_gangs(round: Round, plan: Plan, only: str | None) -> Iterator[tuple[Gang, Pods]]:
    outcome = Outcome(round, plan)
    for name in [*outcome.placed, *outcome.evicted] if only is None else [only]:
        pods = outcome.after(name)
        if not outcome.lacking(name, pods):
            yield outcome.gangs[name], pods


def _lines(gang: Gang, pods: Iterable[Pod]) -> Iterator[str]:
    yield f"# gang {gang.name}"
    for node, run in groupby(pod.node for pod in in_rank_order(gang, pods)):
        if "#" in node or node.split() != [node]:
            raise InputError(f"a hostfile cannot name the node {quoted(node)}, which holds a space or a #")
        yield f"{node} slots={len(list(run))}"


def in_rank_order(gang: Gang, pods: Iterable[Pod]) -> list[Pod]:
    roles = {role.name: position for position, role in enumerate(gang.roles)}
    return sorted(pods, key=lambda pod: (roles[pod.role], pod.index))
