"""The cluster as it is, in which only the gangs that a question names ask for pods."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from closeknit.defaults import QUESTION_EFFORT
from closeknit.models import Gang, InputError, Pod, Role, Round, Topology
from closeknit.models.errors import quoted, under, unknown
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.role import Within
from closeknit.models.units import thousandths
from closeknit.planning.explain.isolation import barring
from closeknit.planning.session import EMPTY_PLAN, Session
from closeknit.planning.whatif import Scenario
from closeknit.planning.whatif.edits import edited
from closeknit.state.gangs.as_held import as_held, at_minimum
from closeknit.state.outcome import Outcome
from closeknit.state.topology_index import TopologyIndex

Asked = str | Gang | Mapping[str, Any]
"""The name of a gang in the round, or one more gang."""
Progress = Callable[[int, int, str], None]
"""It is told how many steps are done, of how many at most, and what comes next."""

_NO_EVICTIONS = {"min_runtime": 1, "move_budget": 0, "patience": 0, "starvation_after": MAX_SECONDS}


class PodAssignment(NamedTuple):
    """Of all the gangs that ask."""

    pods: dict[str, tuple[Pod, ...]]
    left_out: tuple[str, ...]
    proven: bool
    """If any is left out: that no plan places them all."""


class FrozenRound:
    def __init__(self, round: Round, effort: int | None, progress: Progress | None) -> None:
        self.today, self.tree = round, TopologyIndex(round)
        self.progress: Progress = progress or (lambda *_: None)
        self.session = Session(round, effort, QUESTION_EFFORT)
        self.gangs = {gang.name: gang for gang in round.occupants()}
        self.standings = self.session.verifier(round).standing.gangs
        self.running = {
            name: as_held(gang, held).replace(ran_for=0)
            for name, gang in self.gangs.items()
            if (held := self.standings[name].held)
        }
        """Each asks for no more than it holds, and cannot be evicted."""
        empty = round.replace(gangs=(), held_room=(), reservations=(), eviction_allowance=None)
        self.empty = empty.replace(disruption_budgets=round.eviction_budgets()).with_options(**_NO_EVICTIONS)

    def weight(self, name: str) -> int:
        """A running gang's GPUs in thousandths. A gang with none counts as one."""
        return self.standings[name].held_gpus or 1000

    def gang(self, asked: Asked) -> Gang:
        """As the round has it, or would have it."""
        with under("gang"):
            if isinstance(asked, str):
                if asked not in self.gangs:
                    raise InputError(unknown("gang", asked, self.gangs), code="unknownName")
                return self.gangs[asked]
            gang = asked if isinstance(asked, Gang) else Gang.parse(dict(asked))
            try:
                edited(self.today, self.tree, Scenario(submit=(gang,)))
            except InputError as error:
                raise error.moved(lambda fault: fault.at(fault.place[2:])) from None
        return gang

    def take_up(self, asked: Asked) -> Gang:
        """A gang that is to start or be mended. The reservations that bar it are closed from now on."""
        gang = self.gang(asked)
        standing = self.standings.get(gang.name)
        if standing and standing.state == "running":
            raise InputError(f"{quoted(gang.name)} runs already", ("gang",))
        if gang.hold:
            raise InputError(f"{quoted(gang.name)} is on hold: {gang.hold}", ("gang",))
        self.close_reserved(gang)
        self.running.pop(gang.name, None)
        if standing and standing.state == "broken" and standing.held:
            return asking(gang).replace(placement=standing.held)
        return asking(at_minimum(gang))

    def close_reserved(self, gang: Gang | None = None) -> None:
        """To a gang, or to all."""
        held = [
            one
            for one in self.today.reservations
            if one.gang in self.gangs and self.standings[one.gang].state != "running"
            if not self.gangs[one.gang].hold and one.lasts and self.tree.gpus.keys() >= set(one.nodes)
        ]
        if held and gang:
            gangs = {one.name: one for one in (*self.today.gangs, gang)}
            round = self.today.replace(gangs=tuple(gangs.values()))
            held = list(barring(round, gang, EMPTY_PLAN, self.session.verifier(round)))
        self.empty = self.empty.with_nodes({node for one in held for node in one.nodes}, unschedulable=True)

    def round(self, gangs: Sequence[Gang], cluster: Round | None = None, gone: Collection[str] = ()) -> Round:
        """These gangs take the places of the running ones of their names, and the `gone` have none."""
        names = {*gone, *(gang.name for gang in gangs)}
        others = (gang for name, gang in self.running.items() if name not in names)
        return (cluster or self.empty).replace(gangs=(*others, *gangs))

    def assign(self, round: Round, names: Collection[str]) -> PodAssignment:
        """Find places for all these gangs. Greedy may, and then no search is run."""
        assignment = self._assign(round, names, 0)
        if assignment.left_out and not assignment.proven:
            assignment = self._assign(round, names, None)
        if assignment.left_out and not assignment.proven and any(q.quota is not None for q in round.queues):
            # Quotas part the gangs into stages, and a bound on the later rests on the places of the earlier.
            looser = self.assign(round.replace(queues=()), names)
            return assignment._replace(proven=bool(looser.left_out) and looser.proven)
        return assignment

    def _assign(self, round: Round, names: Collection[str], effort: int | None) -> PodAssignment:
        plan = self.session.solve(round, effort=effort)
        outcome = Outcome(round, plan)
        left_out = tuple(name for name in names if name not in outcome.placed)
        if not left_out:
            return PodAssignment(outcome.placed, (), True)
        standings = self.session.verifier(round).standing.gangs
        stages = {standings[name].stage for name in names}
        wanted = sum(outcome.need(name) or 1000 for name in names)
        short = plan.bounds.work is not None and thousandths(plan.bounds.work) < wanted
        return PodAssignment(outcome.placed, left_out, short and len(stages) == 1)

    def free(self, *gangs: Gang) -> dict[str, int]:
        """The GPUs of each node that no pod holds, in thousandths."""
        return self.session.free_room(self.round(gangs)).gpus()

    def slots(self, round: Round, gang: Gang) -> list[dict[str, int]]:
        """For each role, how many of its pods each node has room for, were they alone. It leaves out 0."""
        taken = {one.name for one in round.gangs}
        names = [unused(f"probe-{position}", taken) for position in range(len(gang.roles))]
        probes = (
            lone(gang, role.replace(slices=(), topology=Within()), 1).replace(name=name, topology=Topology())
            for name, role in zip(names, gang.roles, strict=True)
        )
        return list(map(self.session.free_room(round.replace(gangs=(*round.gangs, *probes))).slots, names))


def asking(gang: Gang) -> Gang:
    """It waits with no patience, in the same turn as every other."""
    topology = gang.topology.replace(patience=None)
    return gang.replace(priority=0, waited=0, placement=(), hold=None, topology=topology)


def lone(gang: Gang, role: Role, replicas: int) -> Gang:
    """With this role alone, and no rule about other pods."""
    topology = gang.topology.replace(exclusive=None)
    gang = gang.replace(affinity=(), anti_affinity=(), spread=(), topology=topology)
    return gang.replace(roles=(role.replace(replicas=replicas, min_replicas=None),), placement=())


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "+"
    return name
