"""What the operator decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from closeknit.adapters import kubernetes

if TYPE_CHECKING:
    from closeknit.binder.context import LeaderContext
    from closeknit.binder.policy import RoundPolicy


@dataclass(frozen=True)
class BinderSettings:
    translation: kubernetes.Settings
    namespace: str
    """Of the lease, the journal and the network's ConfigMap."""
    evictions_per_hour: int = 0
    """In pods."""
    bind_timeout: float = 120
    """Seconds for which a gang may stay partly bound."""
    lease: float = 15
    policy: "Callable[[LeaderContext], RoundPolicy] | None" = None
    """Called each time that this binder becomes the leader."""
