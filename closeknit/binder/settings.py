"""What the operator decides."""

from dataclasses import dataclass

from closeknit import defaults
from closeknit.adapters import kubernetes
from closeknit.adapters.kubernetes.objects.steering import STEERED, is_steered
from closeknit.kube.client.resources import Object


@dataclass(frozen=True)
class BinderSettings:
    translation: kubernetes.Settings
    namespace: str
    """Of the lease, the journal and the network's ConfigMap."""
    evictions_per_hour: int = 0
    """In pods."""
    bind_timeout: float = defaults.BIND_TIMEOUT
    """Seconds for which a gang may stay partly bound."""
    lease: float = defaults.LEASE

    def schedules(self, pod: Object) -> bool:
        name = STEERED if is_steered(pod) else pod["spec"].get("schedulerName")
        return name in (self.translation.schedulers or ())
