"""The round in which only one gang asks for anything."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from closeknit.models import Gang, Placement, Plan, Pod, Reservation, Role, Round
from closeknit.models.selection import NodeAffinity, Requirement, SelectorTerm, SelectorTerms
from closeknit.planning.session import Verifier
from closeknit.state.gangs.as_held import as_held


@dataclass(frozen=True)
class IsolatedRound:
    """Edits return a copy, and keep the round valid."""

    rest: Round
    """Its gangs are the others, which hold what they ask for."""
    gang: Gang
    barred: tuple[Reservation, ...] = ()
    """A reservation would lapse with its gang gone, so the gang keeps off its nodes by an affinity."""

    @property
    def round(self) -> Round:
        gang = self.gang
        if nodes := tuple(node for held in self.barred for node in held.nodes):
            gang = gang.replace(roles=tuple(_kept_off(role, nodes) for role in gang.roles))
        return self.rest.replace(gangs=(*self.rest.gangs, gang))

    def with_round(self, **fields: Any) -> Self:
        return replace(self, rest=self.rest.replace(**fields))

    def with_options(self, **fields: Any) -> Self:
        return replace(self, rest=self.rest.with_options(**fields))

    def with_queue(self, name: str, **fields: Any) -> Self:
        queues = (one.replace(**fields) if one.name == name else one for one in self.rest.queues)
        return self.with_round(queues=tuple(queues))

    def with_gang(self, **fields: Any) -> Self:
        return replace(self, gang=self.gang.replace(**fields))

    def with_topology(self, **fields: Any) -> Self:
        return self.with_gang(topology=self.gang.topology.replace(**fields))

    def with_role(self, position: int, **fields: Any) -> Self:
        roles = list(self.gang.roles)
        roles[position] = roles[position].replace(**fields)
        return self.with_gang(roles=tuple(roles))


def isolate(round: Round, gang: Gang, plan: Plan, verifier: Verifier) -> IsolatedRound:
    """Overdue gangs are left out, because any plan may release them. No wait is worth the gang's while."""
    standings = verifier.standing.gangs
    others = tuple(
        as_held(other, its.held)
        for other in round.gangs
        if other.name != gang.name and (its := standings[other.name]).held and its.state != "overdue"
    )
    own = (held for held in round.reservations if held.gang == gang.name and standings[gang.name].backs_off)
    rest = round.replace(gangs=others, reservations=tuple(held.replace(nodes=()) for held in own))
    return IsolatedRound(rest, gang.replace(slowdown=0.0), tuple(barring(round, gang, plan, verifier)))


def barring(round: Round, gang: Gang, plan: Plan, verifier: Verifier) -> Iterator[Reservation]:
    """Asks the verifier about one pod on each reservation, so that the rule is not written again here."""
    taken = {(pod.role, pod.index) for pod in verifier.standing.gangs[gang.name].held}
    pods = ((role.name, index) for role in gang.roles for index in range(role.replicas))
    pod = next((pod for pod in pods if pod not in taken), None)
    carried = (held for held in round.reservations if held.lasts)
    lapsing = {gang.name, *(one.gang for one in plan.placements)}
    for held in {held.gang: held for held in (*carried, *plan.reservations)}.values():
        if pod and held.nodes and held.gang not in lapsing:
            one = Placement(gang=gang.name, pods=(Pod(role=pod[0], index=pod[1], node=held.nodes[0]),))
            lifted = held.replace(nodes=())
            if (faults := _faults(verifier, one, held)) and faults > _faults(verifier, one, lifted):
                yield held


def _faults(verifier: Verifier, placement: Placement, held: Reservation) -> int:
    verdict = verifier.verify(Plan(placements=(placement,), reservations=(held,)))
    return sum(fault.rule == "reservations" for fault in verdict.violations)


def _kept_off(role: Role, nodes: tuple[str, ...]) -> Role:
    off = Requirement(key="metadata.name", operator="NotIn", values=nodes)
    terms = tuple(
        term.replace(match_fields=(*term.match_fields, off))
        if term.match_expressions or term.match_fields
        else term
        for term in (role.node_affinity.terms if role.node_affinity else ())
    )
    required = SelectorTerms(node_selector_terms=terms or (SelectorTerm(match_fields=(off,)),))
    affinity = NodeAffinity(required_during_scheduling_ignored_during_execution=required)
    return role.replace(node_affinity=affinity)
