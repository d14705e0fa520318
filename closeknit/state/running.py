"""What the running pods hold. They are facts: one that breaks a rule earns a warning, not a violation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from closeknit.models import Gang, Pod, Role
from closeknit.models.units import format_quantity
from closeknit.state.cluster.tree import Amounts, Site, amounts, asked
from closeknit.state.forecast import HORIZON
from closeknit.state.gangs.pods import pod_name
from closeknit.state.standing import Standing


@dataclass(slots=True)
class NodeUsage:
    """On one node."""

    resources: Amounts
    devices: dict[str, str]
    """A gang that holds each named GPU, NIC or other device."""
    shares: dict[str, int]
    """The thousandths in use of each GPU that only pods with a share hold."""
    unnamed_gpus: int = 0
    unnamed_nics: int = 0
    contested: tuple[str, ...] = ()
    drawn: dict[tuple[str, str], int] = field(default_factory=dict)
    """By shared GPU, and resource of it."""

    def draw(self, role: Role, pod: Pod, site: Site) -> list[str]:
        """Returns what there was not enough of."""
        faults = []
        for gpu in site.layout.named(pod):
            for resource, amount in amounts(role.gpu_resources).items():
                total = self.drawn[gpu.name, resource] = self.drawn.get((gpu.name, resource), 0) + amount
                if total > (capacity := amounts(gpu.resources).get(resource, 0)):
                    faults.append(f"{gpu.name} of {pod.node} to {of_its(total, capacity, resource)}")
        return faults

    def take(self, gang: str, names: Iterable[str], share: int = 0) -> list[str]:
        """Returns the devices that had no room for this. No share means the whole device."""
        taken = []
        for name in names:
            if name not in self.devices:
                self.devices[name] = gang
                if share:
                    self.shares[name] = share
            elif share and name in self.shares:
                self.shares[name] += share
                if self.shares[name] > 1000:
                    taken.append(name)
            else:
                self.shares.pop(name, None)
                taken.append(name)
        return taken


class RunningPods:
    def __init__(self, standing: Standing, earlier: Self | None = None) -> None:
        """What is held on a node is taken from an `earlier` round, if the very same pods are there."""
        self._sites, self._remaining = standing.cluster.sites, standing.remaining
        self._holders = [(standing.known[name], own.held) for name, own in standing.gangs.items() if own.held]
        kept, counted = self._since(earlier)
        self.held: dict[Site, NodeUsage] = kept | counted
        self.busy_domains: set[int] = set()
        """Those with a GPU in use."""
        for site, held in self.held.items():
            gpus = site.layout.gpu_names  # a node may have lost them all under its pods
            if gpus and (held.unnamed_gpus or not gpus.isdisjoint(held.devices)):
                self.busy_domains.update(site.domains)
        self.repelling = [gang for gang, _ in self._holders if gang.anti_affinity or gang.topology.exclusive]
        """The gangs whose held pods may keep others away."""
        self.overfilled = {
            site.node.name: faults for site, held in counted.items() if (faults := _excesses(site, held))
        }
        """By node, what its running pods hold more of than there is."""
        self.warnings = (
            *_missing(standing),
            *(f"running pods overfill {node}: {'; '.join(why)}" for node, why in self.overfilled.items()),
        )

    def _since(self, earlier: Self | None) -> tuple[dict[Site, NodeUsage], dict[Site, NodeUsage]]:
        """What is held on the nodes that have not changed, and on the others."""
        if earlier is None or earlier._sites is not self._sites or earlier.overfilled:
            return {}, holdings_of(self._holders, self._sites)
        # Both rounds are alive, so equal ids are the same objects.
        before, now = (
            {(gang.name, id(gang.roles), id(pods)): pods for gang, pods in one._holders}
            for one in (earlier, self)
        )
        changed = {pod.node for key in before.keys() ^ now.keys() for pod in before.get(key) or now[key]}
        there = ((gang, [pod for pod in pods if pod.node in changed]) for gang, pods in self._holders)
        kept = {site: held for site, held in earlier.held.items() if site.node.name not in changed}
        return kept, holdings_of((holder for holder in there if holder[1]), self._sites)

    def without(self, stopped: Mapping[str, Sequence[Pod]]) -> dict[Site, NodeUsage]:
        """What is held once these pods of each gang are gone."""
        if not stopped:
            return self.held
        gone = {(name, id(pod)) for name, pods in stopped.items() for pod in pods}
        nodes = {pod.node for pods in stopped.values() for pod in pods}
        residents = (resident for node in nodes for resident in self.residents[node])
        left = [(gang, [pod]) for gang, pod in residents if (gang.name, id(pod)) not in gone]
        emptied = {self._sites[node]: NodeUsage({}, {}, {}) for node in nodes}
        return self.held | emptied | holdings_of(left, self._sites)

    @cached_property
    def idle_in(self) -> dict[int, int]:
        """For each node and narrowest domain with a GPU pod, the seconds until the last should end."""
        ends: dict[int, int] = {}
        for gang, pods in self._holders:
            end = int(min(HORIZON, self._remaining(gang)))
            roles = {role.name for role in gang.roles if role.gpus}
            for domain in {
                at for pod in pods if pod.role in roles for at in self._sites[pod.node].domains[-2:]
            }:
                ends[domain] = max(end, ends.get(domain, 0))
        return ends

    @cached_property
    def residents(self) -> dict[str, list[tuple[Gang, Pod]]]:
        """By node."""
        residents = defaultdict(list)
        for gang, pods in self._holders:
            for pod in pods:
                residents[pod.node].append((gang, pod))
        return dict(residents)


def of_its(amount: int, capacity: int, what: str) -> str:
    """Such as `9 of its 8 cpu`, from thousandths."""
    used, there = (f"{one}m" if one % 1000 else format_quantity(one // 1000) for one in (amount, capacity))
    return f"{used} of its {there} {what}"


def share_of(role: Role) -> int:
    return role.milli_gpus // role.gpus if role.gpu_share else 0


def other_devices(pod: Pod) -> list[str]:
    """Those that answer its requests, and are not among its GPUs or NICs."""
    answers = dict.fromkeys(name for names in pod.devices.values() for name in names)
    return [name for name in answers if name not in pod.gpus and name not in pod.nics]


def consumed(site: Site, devices: Iterable[str]) -> Amounts:
    totals: Amounts = {}
    for device in filter(None, map(site.layout.devices.get, devices)):
        for counter, amount in amounts(device.consumes).items():
            totals[counter] = totals.get(counter, 0) + amount
    return totals


def holdings_of(
    holders: Iterable[tuple[Gang, Sequence[Pod]]], sites: Mapping[str, Site]
) -> dict[Site, NodeUsage]:
    holdings: dict[Site, NodeUsage] = {}
    for gang, pods in holders:
        name = gang.name
        roles = {}
        for role in gang.roles:
            roles[role.name] = role, share_of(role), asked(tuple(role.resources.items()))
        for pod in pods:
            site = sites[pod.node]
            held = holdings.get(site)
            if held is None:
                held = holdings[site] = NodeUsage({}, {}, {})
            role, share, needs = roles[pod.role]
            resources = held.resources
            for resource, amount in needs:
                resources[resource] = resources.get(resource, 0) + amount
            if not (gpus := pod.gpus):
                held.unnamed_gpus += role.gpus
            elif taken := held.take(name, gpus, share):
                held.contested += tuple(taken)
            if share and role.gpu_resources and held.draw(role, pod, site):
                held.contested += gpus
            if role.nics or pod.devices:
                _hold_the_rest(held, name, role, pod, site)
    return holdings


def _hold_the_rest(held: NodeUsage, gang: str, role: Role, pod: Pod, site: Site) -> None:
    others = other_devices(pod)
    held.contested += tuple(held.take(gang, [*pod.nics, *others]))
    # An answer to a request names a GPU or NIC as well as the pod's own lists would.
    if not pod.gpus:
        held.unnamed_gpus -= min(role.gpus, len(site.layout.gpus.keys() & others))
    if not pod.nics:
        held.unnamed_nics += max(0, role.nics - len(site.layout.nics.keys() & others))


def _missing(standing: Standing) -> Iterator[str]:
    """A node that is down is no surprise to whoever said so."""
    for name, gang in standing.known.items():
        lost = gang.placement if len(gang.placement) > len(standing.gangs[name].held) else ()
        if lost and (gone := [pod for pod in lost if pod.node not in standing.cluster.sites]):
            first, *rest = gone
            more = f", and so are {len(rest)} more of its pods" if rest else ""
            yield f"{pod_name(first)} of {name} is missing, because the round has no node {first.node}{more}"


def _excesses(site: Site, held: NodeUsage) -> list[str]:
    faults, layout = [], site.layout
    for resource, amount in held.resources.items():
        if amount > (capacity := site.capacity.get(resource, 0)):
            faults.append(f"they hold {of_its(amount, capacity, resource)}")
    if held.unnamed_gpus or held.unnamed_nics:
        kinds = ("GPUs", layout.gpus, held.unnamed_gpus), ("NICs", layout.nics, held.unnamed_nics)
        for what, there, unnamed in kinds:
            if (count := len(there.keys() & held.devices.keys()) + unnamed) > len(there):
                faults.append(f"they hold {count} of its {len(there)} {what}")
    if layout.counters:
        counters = amounts(layout.counters)
        for counter, amount in consumed(site, held.devices).items():
            if amount > counters.get(counter, 0):
                faults.append(f"they hold {of_its(amount, counters.get(counter, 0), counter)}")
    if held.contested:
        faults.append(f"they share {', '.join(sorted(set(held.contested)))}")
    return faults
