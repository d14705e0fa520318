"""The plan of the gangs that go first. One whose old seats stand is as a broken gang, which greedy mends."""

from collections.abc import Callable, Collection, Mapping

from closeknit.check import Verifier
from closeknit.models import Gang, Placement, Plan, Round
from closeknit.solver.recovery.seats import Seats, in_whole_slices
from closeknit.state.gangs.age import old_enough
from closeknit.state.gangs.minimum import has_minimum
from closeknit.state.transition import settled

_ELSEWHERE = "it is not settled here"


def joined(first: Plan, second: Plan) -> Plan:
    """All else is the second's."""
    fields = ("placements", "evictions", "reservations")
    return second.replace(**{field: getattr(first, field) + getattr(second, field) for field in fields})


def after(round: Round, plan: Plan) -> Round:
    """What is left to settle. No other gang may count on the room that the plan's victims leave."""
    victims = {one.gang for one in plan.evictions}
    left = {pod.node for gang in round.gangs if gang.name in victims for pod in gang.placement}
    rest = settled(round, plan, preemptible=False, movable=False, overdue=None)
    return rest.with_nodes(left, unschedulable=True).replace(restarts=(), spares=())


class Comeback:
    def __init__(self, verifier: Verifier, greedy: Callable[[Round], Plan]) -> None:
        self._verifier, self._standing, self._greedy = verifier, verifier.standing, greedy
        self._plan = Plan(placements=())

    def plan(self, seats: Mapping[str, Seats]) -> Plan:
        """It is valid. A gang that it leaves out is for the solver to place like any other."""
        known = self._standing.known
        self._settle(seats)
        fewer = {name: in_whole_slices(known[name], own) for name, own in seats.items()}
        self._settle({name: own for name, own in fewer.items() if own and own != seats[name]})
        return self._plan

    def _settle(self, seats: Mapping[str, Seats]) -> None:
        """All together in the room that is free, and then one by one with victims."""
        self._try({name: own for name, own in self._still_waiting(seats).items() if own})
        for name, own in self._still_waiting(seats).items():
            if victims := self._victims_of(name, only_on_spares=not own):
                self._try({name: own}, victims)

    def _still_waiting(self, seats: Mapping[str, Seats]) -> dict[str, Seats]:
        placed = {one.gang for one in self._plan.placements}
        return {name: own for name, own in seats.items() if name not in placed}

    def _victims_of(self, gang: str, only_on_spares: bool) -> set[str]:
        standing = self._standing
        return {
            name
            for name, own in standing.gangs.items()
            if own.state == "running" and standing.known[name].preemptible
            if standing.aside.may_take_back(gang, name)
            or (not only_on_spares and own.past_min_runtime and standing.could_preempt(gang, name))
        }

    def _try(self, seats: Mapping[str, Seats], victims: Collection[str] = ()) -> None:
        if not seats:
            return
        round = self._as_broken(seats, victims)
        mended, up = self._greedy(round), round.nodes_up()
        more = {one.gang: one.pods for one in mended.placements}
        whole = (gang for gang in round.gangs if gang.name in more or has_minimum(gang, up))
        placements = [
            Placement(
                gang=gang.name,
                pods=_in_order(gang, seats[gang.name] + more.get(gang.name, ())),
                advice=any(role.gpu_choice == "advice" for role in gang.roles),
            )
            for gang in whole
            if gang.name in seats
        ]
        stopped = {one.gang for one in mended.evictions}
        backoffs = tuple(one for one in mended.reservations if one.gang in stopped)
        while placements:
            found = Plan(placements=tuple(placements), evictions=mended.evictions, reservations=backoffs)
            faulty = {one.gang for one in self._verifier.verify(joined(self._plan, found)).violations}
            if not faulty:
                self._plan = joined(self._plan, found)
                return
            sound = [one for one in placements if one.gang not in faulty]
            placements = sound if len(sound) < len(placements) else sound[:-1]

    def _as_broken(self, seats: Mapping[str, Seats], victims: Collection[str]) -> Round:
        """Only these gangs ask for pods. With victims, nothing but the verifier says who may preempt whom."""
        round, gangs = after(self._standing.round, self._plan), []
        top = max(gang.priority for gang in round.gangs) + 1
        for gang in round.gangs:
            if gang.name in seats:
                held = self._standing.gangs[gang.name].held + seats[gang.name]
                gang = gang.replace(placement=held, overdue=False, preemptible=False, movable=False, waited=0)
                gangs.append(gang.replace(priority=top, preempts=True) if victims else gang)
            elif gang.placement:
                fixed = gang.replace(hold=_ELSEWHERE, preemptible=False, movable=False)
                gangs.append(old_enough(fixed).replace(preemptible=True) if gang.name in victims else fixed)
        queues = () if victims else round.queues
        return round.replace(gangs=tuple(gangs), queues=queues, reservations=())


def _in_order(gang: Gang, pods: Seats) -> Seats:
    roles = [role.name for role in gang.roles]
    return tuple(sorted(pods, key=lambda pod: (roles.index(pod.role), pod.index)))
