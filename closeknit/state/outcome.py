"""Which pods each gang has before a plan is carried out, and after."""

from collections import Counter
from collections.abc import Iterable

from closeknit.models import Eviction, Plan, Pod, Round
from closeknit.state.gangs.minimum import held_pods, lacking, milli_gpus, need

Pods = tuple[Pod, ...]


def nodes_of(pods: Iterable[Pod]) -> tuple[str, ...]:
    """Each once, in the order of the first pod on it."""
    return tuple(dict.fromkeys(pod.node for pod in pods))


def new_places(plan: Plan) -> dict[str, Pods]:
    """The pods that a plan places or moves, by gang."""
    moves = {one.gang: one.pods for one in plan.evictions if one.action == "move"}
    return {one.gang: one.pods for one in plan.placements} | moves


class Outcome:
    """The plan must be valid for the round."""

    def __init__(self, round: Round, plan: Plan) -> None:
        self.round, self.plan = round, plan
        self.gangs = {gang.name: gang for gang in round.gangs}
        self.placed = {placement.gang: placement.pods for placement in plan.placements}
        self.evicted = {eviction.gang: eviction for eviction in plan.evictions}
        self._up = round.nodes_up()

    def held(self, gang: str) -> Pods:
        return held_pods(self.gangs[gang], self._up)

    def stopped(self, eviction: Eviction) -> Pods:
        return eviction.stops(self.held(eviction.gang))

    def after(self, gang: str) -> Pods:
        eviction = self.evicted.get(gang)
        if eviction is None:
            return self.held(gang) + self.placed.get(gang, ())
        if eviction.action == "move":
            return eviction.pods
        stopped = {(pod.role, pod.index) for pod in self.stopped(eviction)}
        return tuple(pod for pod in self.held(gang) if (pod.role, pod.index) not in stopped)

    def lacking(self, gang: str, pods: Pods) -> dict[str, int]:
        return lacking(self.gangs[gang], pods)

    def milli_gpus(self, gang: str, pods: Pods) -> int:
        return milli_gpus(self.gangs[gang], pods)

    def need(self, gang: str) -> int:
        """In thousandths, the GPUs that it lacks of its minimum before the plan."""
        return need(self.gangs[gang], self.held(gang))

    def pods_evicted_for(self) -> Counter[str]:
        """By gang, the pods of other gangs that are preempted or moved for it."""
        pods = Counter[str]()
        for eviction in self.plan.evictions:
            if eviction.for_ != eviction.gang:
                pods[eviction.for_] += len(self.stopped(eviction))
        return pods
