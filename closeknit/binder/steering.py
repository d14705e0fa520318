"""Which pods are steered by a gate, as the operator has decided."""

from dataclasses import dataclass

from closeknit import defaults
from closeknit.kube.client.resources import Object

LABEL = "closeknit.io/steer"
"""Of a namespace."""
GATED = "binder.closeknit.io/gated"
"""The annotation of a pod whose gate is the webhook's, and was not written in its template."""


@dataclass(frozen=True)
class Steering:
    own_namespace: str
    everywhere: bool = False
    """Otherwise only where the label is true."""
    timeout: float = defaults.GATE_TIMEOUT
    """Seconds without a pass, after which the watchdog lifts all gates."""

    @property
    def selector(self) -> Object:
        """Of the steered namespaces."""
        needs = [(LABEL, "In", ["true"])]
        if self.everywhere:
            spared = sorted({"kube-system", self.own_namespace})
            needs = [(LABEL, "NotIn", ["false"]), ("kubernetes.io/metadata.name", "NotIn", spared)]
        return {"matchExpressions": [{"key": key, "operator": op, "values": one} for key, op, one in needs]}

    def covers(self, namespace: Object) -> bool:
        labels = namespace["metadata"].get("labels", {})
        needs = self.selector["matchExpressions"]
        return all((labels.get(one["key"]) in one["values"]) == (one["operator"] == "In") for one in needs)
