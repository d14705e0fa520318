"""What queues decide before any pod is placed: the order of StrictFIFO, and charges that no role shows.

Gangs take their quota by priority and then by age. A charge that is granted becomes `used` in its queue.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from closeknit.adapters.kubernetes.drafts.entry import Charge, GangEntry
from closeknit.adapters.kubernetes.objects.edits import on_hold
from closeknit.adapters.kubernetes.objects.origins import Origins
from closeknit.models import Gang, Queue, Role
from closeknit.models.flavor import GPUS
from closeknit.models.limits import MAX_QUANTITY
from closeknit.models.queue import ResourceLimit
from closeknit.models.units import from_thousandths, thousandths
from closeknit.state.queues.limits import Caps, Used, asks

_Key = tuple[str | None, str | None, str]
"""A queue, a flavor and a resource."""


def admitted(
    entries: Sequence[GangEntry], origins: Origins, gangs: tuple[Gang, ...], queues: tuple[Queue, ...]
) -> tuple[tuple[Gang, ...], tuple[Queue, ...]]:
    if not (special := {id(one.origin): one for one in entries if one.charges or one.is_in_line}):
        return gangs, queues
    usage, waiting = _QuotaUsage(queues), list[tuple[Gang, list[Charge], bool]]()
    for gang in (gang for gang in gangs if gang.queue):
        entry = special.get(id(origins.get(gang.name)))
        charges = entry.charges if entry else ()
        usage.take(gang, _own(gang, True), [one for one in charges if one.is_granted], is_granted=True)
        if not gang.hold or (entry and entry.is_in_line):
            wanted = [one for one in charges if not one.is_granted]
            waiting.append((gang, wanted, bool(entry and entry.is_in_line)))
    holds, last, blocked = dict[str, str](), dict[str | None, str](), set[str | None]()
    strict = {gang.queue for gang, _, is_in_line in waiting if is_in_line}
    # What such a queue has admitted already comes first.
    waiting.sort(key=lambda one: (one[2] or one[0].queue not in strict, -one[0].priority, -one[0].waited))
    for gang, wanted, is_in_line in waiting:
        behind = f"its ClusterQueue is StrictFIFO, and {last.get(gang.queue)} goes first"
        if is_in_line and gang.queue in blocked:
            holds[gang.name] = gang.hold or behind
            continue
        fault = gang.hold or usage.take(gang, _own(gang, False), wanted)
        if fault and wanted and not gang.hold:
            holds[gang.name] = f"with {' and '.join(dict.fromkeys(one.what for one in wanted))}, {fault}"
        elif fault and is_in_line and gang.queue in last and not gang.hold:
            holds[gang.name] = f"{behind}. After that, {fault}"
        if is_in_line:
            last[gang.queue] = gang.name
            blocked |= {gang.queue} if fault else set()
    held = (on_hold(gang, holds[gang.name]) if gang.name in holds else gang for gang in gangs)
    return tuple(held), tuple(map(usage.with_charges, queues))


def _own(gang: Gang, running: bool) -> Iterator[Charge]:
    """What its running pods hold, or else what it lacks of its minimum."""
    there = Counter(pod.role for pod in gang.placement)

    def count(role: Role) -> int:
        return there[role.name] if running else max(0, role.minimum - there[role.name])

    def amounts(names: Iterable[str], roles: Iterable[str] = ()) -> dict[str, float]:
        own = [(role, count(role)) for role in gang.roles if not roles or role.name in roles]
        return {name: from_thousandths(sum(pods * asks(role, name) for role, pods in own)) for name in names}

    for choice in gang.flavors:
        yield Charge("", amounts(choice.resources, choice.roles), tuple(one.name for one in choice.one_of))
    if not gang.flavors:
        yield Charge("", amounts({GPUS}.union(*(role.resources for role in gang.roles))))


class _QuotaUsage:
    def __init__(self, queues: Sequence[Queue]) -> None:
        self._caps = Caps(queues, {})
        self._used = self._caps.outside.copy()
        self._charged = Counter[_Key]()

    def take(
        self, gang: Gang, own: Iterable[Charge], more: list[Charge], is_granted: bool = False
    ) -> str | None:
        """All of it, or nothing and why."""
        used, charged = self._used, Counter[_Key]()
        for charge in (*own, *more):
            faults = {one: self._fault(used, self._under(gang, charge, one)) for one in charge.flavors}
            flavor = min(faults, key=lambda one: bool(faults[one]))
            if faults[flavor] and not is_granted:
                return faults[flavor]
            used = used + self._under(gang, charge, flavor)
            for name, amount in charge.amounts.items() if charge.what else ():
                charged[gang.queue, flavor, name] += thousandths(amount)
        self._used = used
        self._charged += charged
        return None

    def _under(self, gang: Gang, charge: Charge, flavor: str | None) -> Used:
        used = Counter[int]()
        for at in self._caps.above(gang.queue):
            cap = self._caps.all[at]
            if cap.queue and cap.flavor in (None, flavor) and not (cap.sort == "quota" and gang.preemptible):
                used[at] = thousandths(charge.amounts.get(cap.resource, 0))
        return +used

    def _fault(self, used: Used, more: Used) -> str | None:
        after = used + more
        return next(filter(None, (self._caps.fault(at, used, after) for at in more)), None)

    def with_charges(self, queue: Queue) -> Queue:
        if not (own := {key[1:]: amount for key, amount in self._charged.items() if key[0] == queue.name}):
            return queue
        limits = {(one.flavor, one.resource): one for one in queue.resources}
        for (flavor, name), amount in own.items():
            one = limits.get((flavor, name)) or ResourceLimit(resource=name, flavor=flavor)
            used = min(from_thousandths(thousandths(one.used) + amount), MAX_QUANTITY)
            limits[flavor, name] = one.replace(used=used)
        return queue.replace(resources=tuple(limits.values()))
