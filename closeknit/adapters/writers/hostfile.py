"""MPI hostfiles: where each rank runs.

Each pod is one rank. Ranks run through a gang's roles in order, then by index, and each run of consecutive
ranks on one node is one line. This was tried with Open MPI 4.1 and 5.0.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from closeknit.adapters.core.source import warn
from closeknit.models import Gang, InputError, Plan, Pod, Round
from closeknit.models.errors import quoted
from closeknit.state.outcome import Outcome, Pods


def write_hostfile(round: Round, plan: Plan, only: str | None = None) -> str:
    """All ranks of the gangs that the plan changes, or of `only` that gang, changed or not.

    Open MPI takes one `slots=` for a node, and counts each further line with its bare name as one more slot.
    So if a node comes up again, every rank has a line, and `--map-by seq` then follows the lines.
    """
    runs = {gang.name: _runs(gang, pods) for gang, pods in whole_gangs(round, plan, only)}
    is_by_rank = _repeats(run for own in runs.values() for run in own)
    lines, counted = [], set[str]()
    for gang, own in runs.items():
        lines.append(f"# gang {gang}")
        if _repeats(own):
            warn(f"the ranks of {gang} come back to a node. To keep their order, give mpirun --map-by seq.")
        for node, ranks in own:
            for slots in [1] * ranks if is_by_rank else [ranks]:
                lines.append(node if node in counted else f"{node} slots={slots}")
                counted.add(node)
    return "".join(f"{line}\n" for line in lines)


def whole_gangs(round: Round, plan: Plan, only: str | None) -> Iterator[tuple[Gang, Pods]]:
    outcome = Outcome(round, plan)
    for name in [*outcome.placed, *outcome.evicted] if only is None else [only]:
        pods = outcome.after(name)
        if not outcome.lacking(name, pods):
            yield outcome.gangs[name], pods


def _runs(gang: Gang, pods: Iterable[Pod]) -> list[tuple[str, int]]:
    """Each node in turn, with how many consecutive ranks it has."""
    runs = [(node, len(list(run))) for node, run in groupby(pod.node for pod in in_rank_order(gang, pods))]
    for node, _ in runs:
        if "#" in node or node.split() != [node]:
            raise InputError(f"a hostfile cannot name the node {quoted(node)}, which holds a space or a #")
    return runs


def _repeats(runs: Iterable[tuple[str, int]]) -> bool:
    nodes = [node for node, _ in runs]
    return len(set(nodes)) < len(nodes)


def in_rank_order(gang: Gang, pods: Iterable[Pod]) -> list[Pod]:
    roles = {role.name: position for position, role in enumerate(gang.roles)}
    return sorted(pods, key=lambda pod: (roles[pod.role], pod.index))
