"""The round in which only one gang asks for anything."""

from dataclasses import dataclass, replace
from typing import Any, Self

from closeknit.models import Gang, Placement, Plan, Pod, Reservation, Role, Round
from closeknit.models.selection import NodeAffinity, Requirement, SelectorTerm, SelectorTerms
from closeknit.planning.explain.case import GangCase
from closeknit.state.gangs.as_held import as_held


@dataclass(frozen=True)
class IsolatedRound:
    """Edits return a copy, and keep the round valid."""

    setting: Round
    """Its gangs are the others, which hold what they ask for."""
    gang: Gang
    barred: tuple[Reservation, ...] = ()
    """A reservation would lapse with its gang gone, so the gang keeps off its nodes by an affinity."""

    @property
    def round(self) -> Round:
        gang = self.gang
        if nodes := tuple(node for held in self.barred for node in held.nodes):
            gang = gang.replace(roles=tuple(_kept_off(role, nodes) for role in gang.roles))
        return self.setting.replace(gangs=(*self.setting.gangs, gang))

    def with_round(self, **fields: Any) -> Self:
        return replace(self, setting=self.setting.replace(**fields))

    def with_options(self, **fields: Any) -> Self:
        return self.with_round(options=self.setting.options.replace(**fields))

    def with_queue(self, name: str, **fields: Any) -> Self:
        queues = (one.replace(**fields) if one.name == name else one for one in self.setting.queues)
        return self.with_round(queues=tuple(queues))

    def with_gang(self, **fields: Any) -> Self:
        return replace(self, gang=self.gang.replace(**fields))

    def with_topology(self, **fields: Any) -> Self:
        return self.with_gang(topology=self.gang.topology.replace(**fields))

    def with_role(self, position: int, **fields: Any) -> Self:
        roles = list(self.gang.roles)
        roles[position] = roles[position].replace(**fields)
        return self.with_gang(roles=tuple(roles))


def alone(case: GangCase) -> IsolatedRound:
    """Overdue gangs are left out, because any plan may release them."""
    standings = case.verifier.standing.gangs
    others = tuple(
        as_held(gang, standing.held)
        for gang in case.round.gangs
        if gang.name != case.name and (standing := standings[gang.name]).held and standing.state != "overdue"
    )
    backoff = tuple(
        held.replace(nodes=())
        for held in case.round.reservations
        if held.gang == case.name and case.standing.backs_off
    )
    setting = case.round.replace(gangs=others, reservations=backoff)
    carried = (held for held in case.round.reservations if held.lasts)
    reservations = {held.gang: held for held in (*carried, *case.plan.reservations)}
    return IsolatedRound(
        setting, case.gang, tuple(held for held in reservations.values() if _bars(case, held))
    )


def _bars(case: GangCase, held: Reservation) -> bool:
    """Asks the judge about one pod on the reserved nodes, so that the rule is not written again here."""
    taken = {(pod.role, pod.index) for pod in case.standing.held}
    lacking = (
        (role.name, i)
        for role in case.gang.roles
        for i in range(role.replicas)
        if (role.name, i) not in taken
    )
    pod = next(lacking, None)
    if pod is None or not held.nodes or held.gang == case.name or held.gang in case.outcome.placed:
        return False
    placement = Placement(gang=case.name, pods=(Pod(role=pod[0], index=pod[1], node=held.nodes[0]),))
    faults = case.verifier.verify(Plan(placements=(placement,), reservations=(held,))).violations
    return any(fault.rule == "reservations" and fault.message.endswith(f" {held.gang}") for fault in faults)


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
