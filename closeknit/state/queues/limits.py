"""What gangs hold of each resource, against the limits, quotas and guarantees of queues. In thousandths."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from closeknit.models import Gang, Pod, Queue, Role
from closeknit.models.flavor import GPUS
from closeknit.models.units import format_quantity, from_thousandths, thousandths
from closeknit.state.cluster.selection import closed
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.flavors import Given, counted_under, given
from closeknit.state.gangs.minimum import by_role, held_pods
from closeknit.state.queues.tree import by_model, queue_tree

CapKind = Literal["limit", "quota", "guarantee"]
Used = Counter[int]
"""By the position of each cap."""


class Cap(NamedTuple):
    queue: str | None
    """None is the cluster. Its size is the limit that keeps the guarantees of the top queues."""
    sort: CapKind
    resource: str
    flavor: str | None
    amount: int
    model: str | None = None
    """Empty for GPUs of unknown model."""

    def spell(self, amount: int) -> str:
        return spell(amount, self.resource, self.flavor, self.model)


def spell(amount: int, resource: str, flavor: str | None, model: str | None = None) -> str:
    if resource == GPUS:
        what = "GPUs" if model is None else f"{model} GPUs" if model else "GPUs of unknown model"
        text = f"{from_thousandths(amount):,} {what}"
    else:
        text = f"{format_quantity(from_thousandths(amount))} {resource}"
    return f"{text} of flavor {flavor}" if flavor else text


def asks(role: Role, resource: str) -> int:
    return role.milli_gpus if resource == GPUS else thousandths(role.resources.get(resource, 0))


class Caps:
    def __init__(self, queues: Sequence[Queue], sites: Mapping[str, Site], held: Iterable[Gang] = ()) -> None:
        """What the `held` gangs have on closed nodes adds to the size of the cluster."""
        self._sites, self._up = sites, {name for name, site in sites.items() if not site.node.down}
        self._lines = {name: own.line for name, own in queue_tree(queues, ()).items()}
        models = {model or "" for site in sites.values() for model in site.layout.models} | {""}
        self.all = [cap for queue in queues for cap in _caps_of(queue, models)]
        guarantees = [at for at, cap in enumerate(self.all) if cap.sort == "guarantee"]
        gangs = list(held) if guarantees else []
        for resource in sorted({self.all[at].resource for at in guarantees if not self.all[at].flavor}):
            self.all.append(Cap(None, "limit", resource, None, self._size(resource, gangs)))
        self._above: dict[str | None, list[int]] = {}
        self._of: dict[str | None, list[int]] = defaultdict(list)
        for at, cap in enumerate(self.all):
            self._of[cap.queue].append(at)
        self.below: dict[int, list[int]] = defaultdict(list)
        """For a limit or a guarantee, the guarantees of the same thing in the queues below it."""
        for at in guarantees:
            for above in self._alike(self.all[at].queue, self.all[at].resource, self.all[at].flavor):
                if self.all[above].queue != self.all[at].queue and self.all[above].sort != "quota":
                    self.below[above].append(at)
        self.outside: Used = Counter()
        """What is used by work that the round does not list."""
        for queue in queues:
            for one in (one for one in queue.resources if one.used):
                above_it = self._alike(queue.name, one.resource, one.flavor)
                self.outside.update(dict.fromkeys(above_it, thousandths(one.used)))

    def above(self, queue: str | None) -> list[int]:
        """The caps that bind the gangs of a queue."""
        if queue not in self._above:
            line = (*self._lines.get(queue or "", ()), None)
            self._above[queue] = [at for name in line for at in self._of.get(name, ())]
        return self._above[queue]

    def _alike(self, queue: str | None, resource: str, flavor: str | None) -> Iterator[int]:
        for at in self.above(queue):
            if (self.all[at].resource, self.all[at].flavor, self.all[at].model) == (resource, flavor, None):
                yield at

    def _size(self, resource: str, gangs: Iterable[Gang]) -> int:
        size = sum(
            1000 * site.layout.count if resource == GPUS else site.capacity.get(resource, 0)
            for site in self._sites.values()
            if not closed(site)
        )
        for gang in gangs:
            pods = [pod for pod in held_pods(gang, self._up) if closed(self._sites[pod.node])]
            size += sum(count * asks(role, resource) for role, count in by_role(gang, pods))
        return size

    def used_by(self, gang: Gang, pods: Sequence[Pod], flavors: Given) -> Used:
        used: Used = Counter()
        self._add(used, gang, pods, flavors)
        return +used

    def _add(self, used: Used, gang: Gang, pods: Sequence[Pod], flavors: Given) -> None:
        counts, models = by_role(gang, pods), None
        for at in self.above(gang.queue):
            cap = self.all[at]
            if cap.sort == "quota" and gang.preemptible:
                continue
            if cap.model is not None:
                models = by_model(gang, pods, self._sites) if models is None else models
                used[at] += models[cap.model or None]
                continue
            for role, count in counts:
                if not cap.flavor or cap.flavor in counted_under(gang, flavors, role.name, cap.resource):
                    used[at] += count * asks(role, cap.resource)

    def held_by(self, gangs: Iterable[Gang]) -> Used:
        """With what is used `outside`."""
        used = self.outside.copy()
        for gang in gangs if self.all else ():
            if gang.placement and self.above(gang.queue):
                pods = held_pods(gang, self._up)
                self._add(used, gang, pods, given(gang, pods, self._sites))
        return +used

    def kept(self, at: int, used: Used) -> int:
        """What the queues below a cap are guaranteed, and do not use."""
        idle: dict[int, int] = {}
        for one in sorted(self.below.get(at, ()), key=lambda one: len(self.below.get(one, ()))):
            further = sum(idle[other] for other in self.below.get(one, ()))
            idle[one] = max(0, self.all[one].amount - used[one] - further)
        return sum(idle.values())

    def fault(self, at: int, before: Used, after: Used) -> str | None:
        """For a cap toward which some new pod counts."""
        cap, held = self.all[at], after[at]
        if cap.sort == "guarantee":
            return None
        whom = "the cluster" if cap.queue is None else cap.queue
        whom = f"the gangs of {whom} that are not preemptible" if cap.sort == "quota" else whom
        most = f"the {'size' if cap.queue is None else cap.sort} is {from_thousandths(cap.amount)}"
        if held > cap.amount:
            return f"it brings {whom} to {cap.spell(held)}, and {most}"
        kept = self.kept(at, after)
        if kept and held + kept > max(cap.amount, before[at] + self.kept(at, before)):
            return f"it brings {whom} to {cap.spell(held)}, guarantees keep {cap.spell(kept)}, and {most}"
        return None


def _caps_of(queue: Queue, models: set[str]) -> Iterator[Cap]:
    binds = queue.borrowing != "any"
    if isinstance(queue.limit, dict):
        for model, gpus in queue.limit.items():
            yield Cap(queue.name, "limit", GPUS, None, thousandths(gpus), model)
    elif queue.limit is not None:
        yield Cap(queue.name, "limit", GPUS, None, thousandths(queue.limit))
    if binds and isinstance(queue.quota, dict):
        for model in sorted(models):
            yield Cap(queue.name, "quota", GPUS, None, thousandths(queue.quota.get(model, 0)), model)
    elif binds and isinstance(queue.quota, int | float):
        yield Cap(queue.name, "quota", GPUS, None, thousandths(queue.quota))
    for one in queue.resources:
        if one.limit is not None:
            yield Cap(queue.name, "limit", one.resource, one.flavor, thousandths(one.limit))
        if one.quota is not None and binds:
            yield Cap(queue.name, "quota", one.resource, one.flavor, thousandths(one.quota))
        if one.guarantee:
            yield Cap(queue.name, "guarantee", one.resource, one.flavor, thousandths(one.guarantee))
