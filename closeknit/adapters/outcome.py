"""Which pods each gang has before a plan is carried out, and after."""

from closeknit.models import Eviction, Plan, Pod, Round

Pods = tuple[Pod, ...]


class Outcome:
    """The plan must be valid for the round."""

    def __init__(self, round: Round, plan: Plan) -> None:
        self.round, self.plan = round, plan
        self.gangs = {gang.name: gang for gang in round.gangs}
        self.placed = {placement.gang: placement.pods for placement in plan.placements}
        self.evicted = {eviction.gang: eviction for eviction in plan.evictions}
        self._nodes = {node.name for node in round.nodes}

    def held(self, gang: str) -> Pods:
        return tuple(pod for pod in self.gangs[gang].placement if pod.node in self._nodes)

    def stopped(self, eviction: Eviction) -> Pods:
        """Where the pods ran that it stops or restarts."""
        held = self.held(eviction.gang)
        if eviction.action == "move" or not eviction.pods:
            return held
        named = {(pod.role, pod.index) for pod in eviction.pods}
        return tuple(pod for pod in held if (pod.role, pod.index) in named)

    def after(self, gang: str) -> Pods:
        eviction = self.evicted.get(gang)
        if eviction is None:
            return self.held(gang) + self.placed.get(gang, ())
        if eviction.action == "move":
            return eviction.pods
        stopped = {(pod.role, pod.index) for pod in self.stopped(eviction)}
        return tuple(pod for pod in self.held(gang) if (pod.role, pod.index) not in stopped)

    def lacking(self, gang: str, pods: Pods) -> dict[str, int]:
        """For each role that these pods leave below its minimum, by how many."""
        short = {role.name: role.minimum for role in self.gangs[gang].roles}
        for pod in pods:
            short[pod.role] -= 1
        return {role: count for role, count in short.items() if count > 0}

    def milli_gpus(self, gang: str, pods: Pods) -> int:
        each = {role.name: role.milli_gpus for role in self.gangs[gang].roles}
        return sum(each[pod.role] for pod in pods)

    def need(self, gang: str) -> int:
        """In thousandths, the GPUs that it lacks of its minimum before the plan."""
        lacking = self.lacking(gang, self.held(gang))
        return sum(role.milli_gpus * lacking.get(role.name, 0) for role in self.gangs[gang].roles)
