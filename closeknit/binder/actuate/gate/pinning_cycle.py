"""The binding cycle, in which a gated pod is nominated beside its claims' allocation, and then pinned."""

from collections.abc import Iterator

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.steering import is_gated
from closeknit.binder.actuate.direct.binding_cycle import BindingCycle
from closeknit.binder.actuate.direct.gang_binding import GangBinding
from closeknit.binder.actuate.direct.rivals import RivalWait
from closeknit.binder.actuate.gate.firmness import has_own_rules, is_replaceable
from closeknit.binder.context import LeaderContext
from closeknit.binder.heartbeat import Heartbeat
from closeknit.binder.journal.records import Intent
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.gates import nominate, pin
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import uid_of


class PinningCycle(BindingCycle):
    def __init__(
        self,
        leader: LeaderContext,
        rivals: RivalWait,
        cluster: Translation,
        ready: list[Intent],
        heartbeat: Heartbeat,
    ) -> None:
        super().__init__(leader, rivals, cluster, ready)
        names = {intent.gang for intent in ready}
        self._strict = {
            gang.name for gang in cluster.round.gangs if gang.name in names and has_own_rules(gang)
        }
        self._heartbeat = heartbeat

    def batches(self) -> Iterator[list[GangBinding]]:
        for number, batch in enumerate(super().batches()):
            if number:  # a long pass is no dead one
                self._heartbeat.beat()
            yield batch

    def _hold_room(self, gangs: list[GangBinding]) -> None:
        gated = [(gang, pod, node) for gang in gangs for pod, node in gang.pods if is_gated(pod)]
        self._leader.each(self._nominate, gated)
        super()._hold_room(gangs)

    def _nominate(self, item: tuple[GangBinding, Object, str]) -> None:
        gang, pod, node = item
        if error := gang.failure or refusal_of(nominate, self._leader, pod, node):
            gang.failure = error
        else:
            gang.nominated.append(uid_of(pod))

    def _start(self, gang: GangBinding, pod: Object, node: str, dry_run: bool) -> None:
        if is_gated(pod):
            pin(self._leader, pod, node, gang.name in self._strict or is_replaceable(pod), dry_run)
        else:
            super()._start(gang, pod, node, dry_run)


class PreemptingCycle(PinningCycle):
    """For places that are not free yet. kube-scheduler clears them, once their pods are pinned."""

    def _check_again(self, gangs: list[GangBinding]) -> None:
        for gang in gangs:
            gang.check_still_there(self._leader.cache)
