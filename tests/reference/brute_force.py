"""The best plan of a tiny round, by exhaustive search. It shares no code with the solver or the verifier.

Costs are a dictionary from step to cost, without zeros. Reservations are taken as given, and none is made.
"""

import math
from itertools import product

from closeknit.models.steps import EVICTED, LAST, REST, WITHIN_QUOTA, Measure, Stage, Step
from tests.reference import measures, rules
from tests.reference.changes import Change, Seat, changes_of, plan_of, seat_of
from tests.reference.facts import Facts
from tests.reference.network import excess_hops
from tests.reference.options import by_node, intents, room_for, ways
from tests.reference.packing import packings


def best_plan(round, reservations=(), placements=()):
    """The least costs of any valid plan, and a plan that has them, given the gangs placed `inTurn`."""
    search = Search(round, reservations, [one for one in placements if one.in_turn])
    changes = search.run()
    assert rules.first_broken(search.facts, changes) is None
    return measures.costs(search.facts, changes), plan_of(changes)


def searched(costs):
    """Without the last tie, which the solver leaves to greedy."""
    return {step: cost for step, cost in costs.items() if step.measure != Measure.POSTPONED}


def broken_rule(round, plan):
    """The name of a rule that the plan breaks, or None."""
    facts = Facts(round, plan.reservations)
    return rules.first_broken(facts, changes_of(facts, plan))


def costs_of(round, plan):
    """The costs of a valid plan."""
    facts = Facts(round, plan.reservations)
    return measures.costs(facts, changes_of(facts, plan))


def better(costs, others):
    """Are these costs less than the others, at the first step where they differ?"""
    steps = sorted({*costs, *others})
    return [costs.get(step, 0) for step in steps] < [others.get(step, 0) for step in steps]


def fits(round, plan, gang_name):
    """Could this waiting gang be added at its minimum, with all else in the plan left as it is?"""
    facts = Facts(round, plan.reservations)
    changes = changes_of(facts, plan)
    staying = by_node(facts, facts.after(changes))
    missing = facts.missing(gang_name).items()
    intent = Change(
        gang_name, "add", tuple(Seat(gang_name, role, i) for role, n in missing for i in range(n))
    )
    if not rules.hold(rules.PODS_OF_ALL_GANGS, facts, [*changes, intent]):
        return False
    for way in ways(facts, intent, staying):
        if rules.hold(rules.NODES_OF_ALL_GANGS, facts, [*changes, way]):
            new = by_node(facts, way.new)
            for parts in product(*(packings(facts, staying[node], new[node]) for node in new)):
                if rules.hold(rules.DEVICES, facts, [*changes, way._replace(new=sum(parts, ()))]):
                    return True
    return False


class Search:
    """Settles which pods start and stop, then their nodes, then their devices.

    Costs are weighed into one integer, with a digit for each step. A branch is cut only where it breaks a
    rule, or where its weight so far, plus the least that each part still open could weigh, cannot win.
    """

    def __init__(self, round, reservations=(), in_turn=()):
        self.facts = facts = Facts(round, reservations)
        self.most_excess = {
            one.gang: excess_hops(
                facts, facts.gangs[one.gang], [seat_of(one.gang, pod) for pod in one.pods], {}
            )
            for one in in_turn
        }
        self.digits = {
            step: 1 << 32 * place for place, step in enumerate(sorted(_steps(round), reverse=True))
        }
        self.best, self.winner, self.packed = math.inf, [], {}
        choices = {name: intents(facts, name) for name in facts.gangs}
        at_risk = {seat for each in choices.values() for intent in each for seat in intent.stopped}
        fixed = by_node(facts, [seat for seat in facts.all_held if seat not in at_risk])
        self.options = {
            name: [found for intent in each if (found := self._weighed_ways(intent, fixed))]
            for name, each in choices.items()
        }

    def sizes(self):
        """How many options each gang has. Their product bounds the search."""
        return {name: 1 + sum(map(len, options)) for name, options in self.options.items()}

    def run(self):
        facts, outlines = self.facts, []
        # An overdue gang is never left as it is.
        must = {name for name in self.options if facts.overdue(name) or name in self.most_excess}
        choices = ([None] * (name not in must) + options for name, options in self.options.items())
        for picks in product(*choices):
            picks = [pick for pick in picks if pick]
            changes = [pick[0][2] for pick in picks]
            if rules.hold(rules.PODS_OF_ALL_GANGS, facts, changes):
                fairness = self._weigh(measures.fairness(facts, measures.started(facts, changes)))
                outlines.append((fairness + sum(pick[0][0] for pick in picks), fairness, picks))
        for hope, fairness, picks in sorted(outlines, key=lambda outline: outline[0]):
            stops = [pick[0][2]._replace(new=()) for pick in picks]
            if hope < self.best:
                self._choose_nodes(picks, by_node(facts, facts.after(stops)), [], hope, fairness)
        return self.winner

    def _weigh(self, costs):
        return sum(self.digits[step] * cost for step, cost in costs)

    def _weighed_ways(self, intent, fixed):
        """Each (least weight with kits, weight without them, way), the lightest first."""
        facts, found = self.facts, {}
        at, base = measures.charged_to(facts, intent), self._weigh(measures.of_pods(facts, intent))
        for way in ways(facts, intent, fixed):
            most = self.most_excess.get(way.gang)
            if most is not None and excess_hops(facts, facts.gangs[way.gang], way.new, {}) > most:
                continue
            weight = base + self._weigh(measures.of_nodes(facts, way))
            kits = sum(self._pack(fixed[s.node], ((s._replace(index=0), at),))[0][0] for s in way.new)
            if not self._can_be_equipped(fixed, way):
                continue
            # No other gang can tell apart two orders of a role's pods on the same nodes.
            key = tuple(sorted((seat.role, seat.node, seat.flavors) for seat in way.new))
            found[key] = min(found.get(key, (math.inf,)), (weight + kits, weight, way))
        return sorted(found.values())

    def _can_be_equipped(self, fixed, way):
        """By the rules on the devices of a whole role, which no other gang's change can make easier."""
        return any(
            rules.hold(
                rules.DEVICES_OF_ONE_GANG, self.facts, [way._replace(new=sum((p for _, p in parts), ()))]
            )
            for parts in product(*self._packings_by_node(fixed, [way]))
        )

    def _choose_nodes(self, picks, staying, chosen, hope, weight):
        if len(chosen) == len(picks):
            together = self._weigh(measures.of_all_nodes(self.facts, chosen))
            if hope + together < self.best and rules.hold(rules.NODES_OF_ALL_GANGS, self.facts, chosen):
                unseated = [change._replace(new=()) for change in chosen]
                self._choose_kits(self._packings_by_node(staying, chosen), unseated, weight + together)
            return
        options, earlier = picks[len(chosen)], [seat for change in chosen for seat in change.new]
        for least, bare, way in options:
            if (still := hope + least - options[0][0]) >= self.best:
                return
            if room_for(self.facts, staying, [*earlier, *way.new]):
                self._choose_nodes(picks, staying, [*chosen, way], still, weight + bare)

    def _choose_kits(self, choices, changes, weight):
        """`choices` holds the packings of each node still open. More pods never repair a rule on devices."""
        if not choices:
            self.best, self.winner = weight, changes
            return
        for more, packing in choices[0]:
            if weight + more + sum(later[0][0] for later in choices[1:]) >= self.best:
                return
            grown = [c._replace(new=(*c.new, *(s for s in packing if s.gang == c.gang))) for c in changes]
            if rules.hold(rules.DEVICES, self.facts, grown):
                self._choose_kits(choices[1:], grown, weight + more)

    def _packings_by_node(self, staying, chosen):
        new = {}
        for change in chosen:
            for seat in change.new:
                new.setdefault(seat.node, []).append((seat, measures.charged_to(self.facts, change)))
        return [self._pack(staying[node], tuple(load)) for node, load in new.items()]

    def _pack(self, staying, load):
        """Each (weight, packing) of one node, the lightest first. `load` holds (pod, stage) pairs."""
        if (staying, load) not in self.packed:
            facts, found = self.facts, {}
            seats, stages = zip(*load, strict=True)
            for packing in packings(facts, staying, seats):
                costs = (measures.of_kit(facts, *each) for each in zip(packing, stages, strict=True))
                # Rules that reach beyond the node see only the models and rails of each pod.
                key = tuple((frozenset(facts.by_model([s]).items()), facts.rails(s)) for s in packing)
                found[key] = min(found.get(key, (math.inf,)), (sum(map(self._weigh, costs)), packing))
            self.packed[staying, load] = sorted(found.values())
        return self.packed[staying, load]


def _steps(round):
    """Every step at which a plan could have a cost."""
    steps = {Step(at, measure) for at in (EVICTED, LAST) for measure in Measure}
    for gang, group in product(round.gangs, (WITHIN_QUOTA, REST)):
        at = Stage(group, -gang.priority)
        steps |= {Step(at, measure) for measure in Measure}
        steps |= {Step(at, measure, -gang.waited) for measure in (Measure.MENDED, Measure.STARVING)}
        steps |= {Step(at, Measure.PREEMPTED, -victim.priority) for victim in round.gangs}
    return steps
