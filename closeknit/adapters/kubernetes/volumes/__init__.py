"""Where a pod's volumes let it run, as kube-scheduler decides it."""

from closeknit.adapters.kubernetes.volumes.claims import NotYetError
from closeknit.adapters.kubernetes.volumes.mounts import claims_of, has_any
from closeknit.adapters.kubernetes.volumes.reach import only_node

__all__ = ["NotYetError", "claims_of", "has_any", "only_node"]
