"""The documents that go in and come out. Nothing here imports the rest of closeknit."""

from closeknit.models.errors import InputError
from closeknit.models.gang import Affinity, Gang, Pod, Spread, Topology
from closeknit.models.history import FinishedGang
from closeknit.models.machine import Device, Gpu, Machine, Nic
from closeknit.models.node import Node, Taint
from closeknit.models.options import Options
from closeknit.models.plan import Bounds, Eviction, Placement, Plan, QueueShare, Score, Status, Term
from closeknit.models.queue import Queue
from closeknit.models.reasons import Unplaced
from closeknit.models.restart import Restart
from closeknit.models.restrictions import DisruptionBudget, EvictionAllowance, Maintenance, Reservation
from closeknit.models.role import LOCALITY_POINTS, Locality, Role, Slice, Within
from closeknit.models.round import NODE, Round
from closeknit.models.spares import ClusterSpares, Spares

__all__ = [
    "LOCALITY_POINTS",
    "NODE",
    "Affinity",
    "Bounds",
    "ClusterSpares",
    "Device",
    "DisruptionBudget",
    "Eviction",
    "EvictionAllowance",
    "FinishedGang",
    "Gang",
    "Gpu",
    "InputError",
    "Locality",
    "Machine",
    "Maintenance",
    "Nic",
    "Node",
    "Options",
    "Placement",
    "Plan",
    "Pod",
    "Queue",
    "QueueShare",
    "Reservation",
    "Restart",
    "Role",
    "Round",
    "Score",
    "Slice",
    "Spares",
    "Spread",
    "Status",
    "Taint",
    "Term",
    "Topology",
    "Unplaced",
    "Within",
]
