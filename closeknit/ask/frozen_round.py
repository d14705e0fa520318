"""The cluster as it is, in which only the gangs that a question names ask for pods."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from closeknit.defaults import QUESTION_EFFORT
from closeknit.models import Gang, InputError, Plan, Pod, Role, Round, Topology
from closeknit.models.errors import quoted, unknown
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.role import Within
from closeknit.models.units import thousandths
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.isolation import alone
from closeknit.planning.session import Session
from closeknit.planning.whatif import Scenario
from closeknit.planning.whatif.edits import edited
from closeknit.solver.solution.solution import Solution
from closeknit.state.gangs.as_held import as_held
from closeknit.state.outcome import Outcome
from closeknit.state.topology_index import TopologyIndex

Asked = str | Gang | Mapping[str, Any]
"""The name of a gang in the round, or one more gang."""

_NO_EVICTIONS = {"min_runtime": 1, "move_budget": 0, "patience": 0, "starvation_after": MAX_SECONDS}


@dataclass(frozen=True)
class PodAssignment:
    """Of all the gangs that ask."""

    pods: dict[str, tuple[Pod, ...]]
    left_out: tuple[str, ...]
    proven: bool
    """If any is left out: that no plan places them all."""


class FrozenRound:
    def __init__(self, round: Round, effort: int | None) -> None:
        effort = round.options.effort if effort is None else effort
        self.today, self.tree = round, TopologyIndex(round)
        self.session = Session(round, QUESTION_EFFORT if effort is None else effort)
        self.standings = self.session.following(round).verifier().standing.gangs
        self.running = {
            gang.name: as_held(gang, held).replace(ran_for=0)
            for gang in round.gangs
            if (held := self.standings[gang.name].held)
        }
        """Each asks for no more than it holds, and cannot be evicted."""
        options = round.options.replace(**_NO_EVICTIONS)
        self.empty = round.replace(gangs=(), reservations=(), options=options)

    def gang(self, asked: Asked) -> Gang:
        """As the round has it, or would have it."""
        if isinstance(asked, str):
            found = next((gang for gang in self.today.gangs if gang.name == asked), None)
            if found is None:
                raise InputError(unknown("gang", asked, self.standings), ("gang",))
            return found
        try:
            gang = asked if isinstance(asked, Gang) else Gang.parse(dict(asked))
        except InputError as error:
            raise InputError(error.cause, ("gang", *error.place)) from None
        try:
            edited(self.today, self.tree, Scenario(submit=(gang,)))
        except InputError as error:
            raise InputError(error.cause, ("gang", *error.place[2:])) from None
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
        today, known = self.today, {one.name: one for one in self.today.gangs}
        held = [
            one
            for one in today.reservations
            if one.gang in known and self.standings[one.gang].state != "running" and not known[one.gang].hold
            if one.lasts and self.tree.gpus.keys() >= set(one.nodes)
        ]
        if held and gang:
            round = today.replace(gangs=tuple((known | {gang.name: gang}).values()))
            held = list(alone(GangCase(round, gang.name, Plan(placements=()), 0)).barred)
        self.empty = cordoned(self.empty, {node for one in held for node in one.nodes})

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
            return PodAssignment(
                assignment.pods, assignment.left_out, bool(looser.left_out) and looser.proven
            )
        return assignment

    def _assign(self, round: Round, names: Collection[str], effort: int | None) -> PodAssignment:
        plan = self.session.solve(round, effort=effort)
        outcome = Outcome(round, plan)
        left_out = tuple(name for name in names if name not in outcome.placed)
        if not left_out:
            return PodAssignment(outcome.placed, (), True)
        standings = self.session.following(round).verifier().standing.gangs
        stages = {standings[name].stage for name in names}
        wanted = sum(outcome.need(name) or 1000 for name in names)
        short = plan.bounds.work is not None and thousandths(plan.bounds.work) < wanted
        return PodAssignment(outcome.placed, left_out, short and len(stages) == 1)

    def free(self, *gangs: Gang) -> dict[str, int]:
        """The GPUs of each node that no pod holds, in thousandths."""
        builder = self.session.following(self.round(gangs)).builder()
        free = Solution(builder.problem).free_milli().tolist()
        return {node.name: milli for node, milli in zip(builder.cluster.nodes, free, strict=True)}

    def slots(self, round: Round, gang: Gang) -> list[dict[str, int]]:
        """For each role, how many of its pods each node has room for, were they alone. It leaves out 0."""
        taken = {one.name for one in round.gangs}
        probes = [
            lone(gang, role.replace(slices=(), topology=Within()), 1).replace(
                name=unused(f"probe-{position}", taken), topology=Topology()
            )
            for position, role in enumerate(gang.roles)
        ]
        builder = self.session.following(round.replace(gangs=(*round.gangs, *probes))).builder()
        problem, nodes = builder.problem, builder.cluster.nodes
        solution, specs = Solution(problem), {data.name: data.spec for data in problem.gangs}
        return [
            {
                nodes[at].name: n
                for at, n in enumerate(solution.slots(spec.pod_sets[0].pod_type).tolist())
                if n
            }
            for spec in (specs[probe.name] for probe in probes)
            if spec
        ]


def asking(gang: Gang) -> Gang:
    """It waits with no patience, in the same turn as every other."""
    topology = gang.topology.replace(patience=None)
    fields = {"priority": 0, "waited": 0, "placement": (), "topology": topology, "hold": None}
    return gang.replace(**fields)


def at_minimum(gang: Gang) -> Gang:
    pods = [Pod(role=role.name, index=at, node="any") for role in gang.roles for at in range(role.minimum)]
    return as_held(gang, pods).replace(placement=())


def lone(gang: Gang, role: Role, replicas: int) -> Gang:
    """With this role alone, and no rule about other pods."""
    only = role.replace(replicas=replicas, min_replicas=None)
    topology = gang.topology.replace(exclusive=None)
    fields = {"roles": (only,), "affinity": (), "anti_affinity": (), "spread": (), "topology": topology}
    return gang.replace(**fields, placement=())


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "+"
    return name


def cordoned(round: Round, names: Iterable[str]) -> Round:
    closed = set(names)
    nodes = (n.replace(unschedulable=True) if n.name in closed else n for n in round.nodes)
    return round.replace(nodes=tuple(nodes)) if closed else round
