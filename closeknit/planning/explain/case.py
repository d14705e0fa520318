"""One gang in one plan: what every kind of explanation starts from."""

from collections.abc import Iterable
from typing import Literal

from closeknit.check import Verifier
from closeknit.models import Gang, InputError, Plan, Pod, Round
from closeknit.models.errors import Place, spell
from closeknit.models.units import from_thousandths
from closeknit.planning.explain.document import Party
from closeknit.planning.explain.trials import Trials
from closeknit.state.outcome import Outcome


class GangCase:
    def __init__(self, round: Round, name: str, plan: Plan, effort: int) -> None:
        self.round, self.name, self.plan = round, name, plan
        self.verifier = Verifier(round)
        self.verdict = self.verifier.verify(plan)
        if not self.verdict.ok:
            raise InputError(f"the plan is not valid for this round: {self.verdict.violations[0]}")
        self.outcome = Outcome(round, plan)
        self.gang = self.outcome.gangs[name]
        self.standing = self.verifier.standing.gangs[name]
        self.trials = Trials(name, effort)
        self._position = round.gangs.index(self.gang)

    def path(self, *place: str | int) -> str:
        """Of a field of the gang."""
        whole: Place = ("gangs", self._position, *place)
        return spell(whole)

    def round_with(self, gang: Gang) -> Round:
        gangs = tuple(gang if one.name == gang.name else one for one in self.round.gangs)
        return self.round.replace(gangs=gangs)

    def party(
        self, name: str, part: Literal["takesRoom", "wouldWait", "preempted", "moved"], pods: Iterable[Pod]
    ) -> Party:
        gang, pods = self.outcome.gangs[name], tuple(pods)
        return Party(
            gang=name,
            part=part,
            gpus=from_thousandths(self.outcome.milli_gpus(name, pods)),
            priority=gang.priority,
            queue=gang.queue,
            nodes=tuple(dict.fromkeys(pod.node for pod in pods)),
        )

    def arrivals(self, nodes: set[str]) -> list[Party]:
        """The other gangs that the plan puts on these nodes, with the pods that it puts there."""
        moves = {one.gang: one.pods for one in self.plan.evictions if one.action == "move"}
        found = [
            self.party(name, "takesRoom", there)
            for name, pods in (self.outcome.placed | moves).items()
            if name != self.name and (there := [pod for pod in pods if pod.node in nodes])
        ]
        return sorted(found, key=lambda party: -party.gpus)
