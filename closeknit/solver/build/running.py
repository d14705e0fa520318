"""What the running pods hold of each node."""

from collections.abc import Iterable

import numpy as np

from closeknit.models import Gang, Pod, Role
from closeknit.models.units import thousandths
from closeknit.numerics.arrays import Ints
from closeknit.solver.build.census import PodCensus
from closeknit.solver.build.pod_types import PodTypes
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import HeldPod
from closeknit.solver.problem.devices.free_devices import FreeDevices, Shares
from closeknit.solver.problem.devices.layout import Draws, bits
from closeknit.solver.rules.devices import device_demand, draws_of
from closeknit.state.user_rules import UserRules


def _later(role: Role, pod: Pod) -> int:
    options = (enumerate(request.options) for request in role.device_requests)
    return sum(position for listed in options for position, name in listed if name in pod.devices)


class HeldPods:
    """Running pods are facts. A device that two of them claim stays taken, whichever is stopped."""

    def __init__(
        self, cluster: ClusterData, types: PodTypes, census: PodCensus, resources: list[str], rules: UserRules
    ) -> None:
        self._cluster, self._pod_types, self._census, self._rules = cluster, types, census, rules
        self._layout: list[int] = cluster.layout.tolist()
        self._wiring = [cluster.layouts[number] for number in self._layout]
        self.free = [layout.every for layout in self._wiring]
        self.spare = [cluster.capacity(name).tolist() for name in resources]
        self.busy_until, self.known_until = [0.0] * cluster.tree.size, [-1.0] * cluster.tree.size
        self._shares: dict[int, Shares] = {}
        self._contested: dict[int, int] = {}
        self._unnamed: list[tuple[list[HeldPod], int, Role, Pod]] = []

    def add(self, gang: Gang, pods: Iterable[Pod]) -> list[HeldPod]:
        """The list is final once `settle` has run."""
        cluster, census, free, spare = self._cluster, self._census, self.free, self.spare
        roles = {}
        for number, role in enumerate(gang.roles):
            needs, tallies = self._pod_types.needs(role), census.tallies_of(gang, role)
            loads = self._rules.loads(gang, role) if self._rules.caps else ()
            roles[role.name] = number, role, needs, tallies, role.milli_gpus, loads
        held: list[HeldPod] = []
        for pod in pods:
            node = cluster.number.get(pod.node)
            if node is None:
                continue
            number, role, needs, tallies, milli, loads = roles[pod.role]
            for resource, amount in needs:
                spare[resource][node] -= amount
            for tally in tallies:
                census.tallies[tally][cluster.tree.path[census.depths[tally]][node]] += 1
            named, gpus, share = cluster.bits[self._layout[node]], pod.gpus, 0
            mask = sum(map(named.__getitem__, gpus))
            draws: Draws = ()
            if role.gpu_share and mask:
                share, draws = thousandths(role.gpu_share), draws_of(role)
            if pod.nics or pod.devices:
                for name in (*pod.nics, *(name for names in pod.devices.values() for name in names)):
                    mask |= named[name]
            if share or mask & ~free[node]:
                self._note_sharing(node, mask, share, draws)
            free[node] &= ~mask
            if (role.gpus and not pod.gpus) or (role.nics and not pod.nics):
                self._unnamed.append((held, len(held), role, pod))
            later = _later(role, pod) if pod.devices else 0
            facts = number, pod.index, node, mask, share, milli, needs, tallies, bool(gpus), 0, later, draws
            held.append(HeldPod._make((*facts, loads)))
        return held

    def note_end(self, held: Iterable[HeldPod], duration: float | None, remaining: float) -> None:
        for pod in held:
            if duration is not None and duration > self.known_until[pod.node]:
                self.known_until[pod.node] = duration
            if pod.milli and remaining > self.busy_until[pod.node]:
                self.busy_until[pod.node] = remaining

    def idle(self) -> Ints:
        tree = self._cluster.tree
        idle = [not layout.full & ~free for layout, free in zip(self._wiring, self.free, strict=True)]
        return np.where(idle, tree.gpus[tree.node], 0)

    def _note_sharing(self, node: int, mask: int, share: int, draws: Draws) -> None:
        taken = mask & ~self.free[node]
        if share:
            before = FreeDevices(self._wiring[node], 0, self._shares.get(node, ()))
            taken &= ~sum(entry[0] for entry in before.shares)
            self._shares[node] = before.shifted(mask, share, draws).shares
        if taken:
            self._contested[node] = self._contested.get(node, 0) | taken

    def settle(self, everyone: Iterable[list[HeldPod]]) -> dict[int, Shares]:
        """Give pods that name no devices the lowest that are free. Returns the GPUs that are shared."""
        for held, position, role, pod in self._unnamed:
            node = held[position].node
            layout, free = self._wiring[node], self.free[node]
            allowed = device_demand(layout, role).allowed
            gpus = [] if pod.gpus else [*bits(free & allowed), *bits(free & layout.full & ~allowed)]
            nics = [] if pod.nics else [*bits(free & layout.nics)]
            taken = sum(gpus[: role.gpus]) + sum(nics[: role.nics])
            self.free[node] ^= taken
            held[position] = held[position]._replace(devices=held[position].devices | taken, assumed=taken)
            if not pod.gpus and len(gpus) < role.gpus:  # it is owed whatever GPU another pod leaves
                self._contested[node] = self._contested.get(node, 0) | layout.full
        for held in everyone if self._contested else ():
            for position, one in enumerate(held):
                if lost := self._contested.get(one.node, 0) & one.devices:
                    shared = bool((one.devices ^ lost) & self._wiring[one.node].full)
                    held[position] = one._replace(devices=one.devices ^ lost, share=one.share * shared)
        kept = {
            node: tuple(entry for entry in shares if not entry[0] & self._contested.get(node, 0))
            for node, shares in self._shares.items()
        }
        return {node: shares for node, shares in kept.items() if shares}
