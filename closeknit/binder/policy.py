"""The seam through which a policy steers the binder."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from closeknit.adapters.kubernetes import Translation
from closeknit.models import Round


@dataclass(frozen=True)
class Amendment:
    round: Round
    """To be solved. Roles keep their names and counts. A `hold` keeps a gang waiting, with that message."""
    stop: Mapping[str, str] = field(default_factory=dict)
    """Gangs whose bound pods are evicted now, each with a reason for its Events. No hourly budget applies."""
    again_at: float = math.inf
    """When to be asked again, in seconds since 1970, even if the cluster stays as it is."""


class RoundPolicy(Protocol):
    def amend(self, cluster: Translation, round: Round, now: float) -> Amendment:
        """Called after every change in the cluster. The round is solved if it differs from the last."""
