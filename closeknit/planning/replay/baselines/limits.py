"""Queue limits, quotas and guarantees, which bind a baseline as they bind the solver."""

from collections.abc import Sequence

from closeknit.models import Gang, Pod, Queue
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.flavors import given
from closeknit.state.queues.limits import Caps, Used


class QuotaAdmission:
    def __init__(self, queues: Sequence[Queue], cluster: Cluster) -> None:
        self._caps, self._sites = Caps(queues, cluster.sites), cluster.sites
        self._held = self._caps.held_by(())

    def admit(self, gang: Gang, pods: Sequence[Pod]) -> bool:
        asked = self._counted(gang, pods)
        after = self._held + asked
        if any(self._caps.fault(cap, self._held, after) for cap in asked):
            return False
        self._held = after
        return True

    def release(self, gang: Gang, pods: Sequence[Pod]) -> None:
        self._held.subtract(self._counted(gang, pods))

    def _counted(self, gang: Gang, pods: Sequence[Pod]) -> Used:
        return self._caps.used_by(gang, pods, given(gang, pods, self._sites))
