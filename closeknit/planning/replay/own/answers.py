"""What a user's placer has returned: read as nodes, and put before the verifier."""

import reprlib
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np

from closeknit.models import Gang, Placement, Plan, Pod, Round
from closeknit.models.errors import InputError, unknown
from closeknit.models.words import counted
from closeknit.planning.replay.baselines.seating import Seating
from closeknit.planning.session import Verifier
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.outages import windows_ahead
from closeknit.state.cluster.hardware import Hardware


def nodes_of(answer: object, pods: int, numbers: Mapping[str, int]) -> list[int]:
    if isinstance(answer, np.ndarray):
        answer = answer.tolist()
    if not isinstance(answer, Sequence) or isinstance(answer, str | bytes):
        raise InputError(
            f"it must return a list with a node for each pod, or None, not {reprlib.repr(answer)}"
        )
    if len(answer) != pods:
        got = f"{counted(len(answer), 'node')} for {counted(pods, 'pod')}"
        raise InputError(f'it breaks the rule "whole": it returns {got}. None leaves a job waiting.')
    return [_number(node, numbers) for node in answer]


def _number(node: object, numbers: Mapping[str, int]) -> int:
    if isinstance(node, str):
        if node not in numbers:
            raise InputError(f"there is {unknown('node', node, numbers)}", code="unknownName")
        return numbers[node]
    if isinstance(node, bool) or not isinstance(node, Integral):
        raise InputError(f"a node must be a whole number or a name, not {reprlib.repr(node)}")
    if not 0 <= int(node) < len(numbers):
        raise InputError(f"there is no node {node}. They are numbered from 0 to {len(numbers) - 1:,}.")
    return int(node)


class PlacementCheck:
    """The verifier gets a round with the job, and with the running jobs that could be in its way.

    Whose turn it is, is not the placer's matter: the replay keeps the queues' limits, and like a baseline
    it has no patience and keeps no spares.
    """

    def __init__(self, round: Round, seating: Seating) -> None:
        self._round = round.replace(queues=(), spares=(), history=None)
        self._seating, self._hardware = seating, Hardware(self._round)

    def verify(self, replay: Replay, job: int, nodes: Sequence[int], slots: Sequence[int]) -> None:
        """Raises for the first rule that is broken."""
        asks, capacity, state = replay.asks(job), self._seating.room, replay.state
        pods = capacity.seat(asks.roles[0], nodes)
        capacity.release(asks.roles[0], pods)
        waited, used = self._round.options.starvation_after, {pod.node for pod in pods}
        gang = asks.replace(name=str(job), waited=waited, duration=replay.time_left(job))
        round = self._round.replace(
            gangs=(gang, *self._running_on(used, replay)),
            maintenance=windows_ahead(self._round.maintenance, state.now),
        )
        down = used.intersection(state.down)
        verifier = Verifier(round.with_nodes(down, down=True), None if down else self._hardware)
        plan = Plan(placements=(Placement(gang=gang.name, pods=pods),))
        for broken in verifier.verify(plan).violations:
            raise InputError(
                f'it breaks the rule "{broken.rule}": {broken.message}.{_overfull(pods, nodes, slots)}'
            )

    def _running_on(self, nodes: set[str], replay: Replay) -> list[Gang]:
        """The jobs of a trace have no rules between them, so those on other nodes do not matter."""
        held = self._seating.held.items()
        near = ((job, pods) for job, pods in held if any(pod.node in nodes for pod in pods))
        return [replay.asks(job).replace(name=str(job), placement=pods) for job, pods in near]


def _overfull(pods: Sequence[Pod], nodes: Sequence[int], slots: Sequence[int]) -> str:
    for node, count in Counter(nodes).items():
        if count > slots[node]:
            name = pods[nodes.index(node)].node
            return (
                f" Node {node} ({name}) gets {counted(count, 'pod')}, and has {counted(slots[node], 'slot')}."
            )
    return ""
