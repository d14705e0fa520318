"""What passes between the server and a worker. Times are on the monotonic clock, which processes share."""

import pickle
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from closeknit.api.settings import RequestLimits

FRAME = struct.Struct("!QQ")
"""The lengths of a pickled message and of the bytes after it. A body is not pickled, so it is not copied."""
OUT_OF_MEMORY = 3
"""The exit status of a worker that has run out."""


@dataclass(frozen=True)
class WorkRequest:
    """A request, to be followed by its body."""

    request_id: str
    path: str
    query: Mapping[str, str]
    content_type: str
    gzipped: bool
    arrived: float
    limits: RequestLimits
    greedy_only: bool = False
    """All searches are taken, so only greedy may run."""


@dataclass(frozen=True)
class PlanQuality:
    """Of a plan, for the metrics."""

    status: str
    gpu_gap: float | None
    """The part of the bound on GPUs that it does not start."""
    hop_gap: int | None


@dataclass(frozen=True)
class Reply:
    body: bytes
    media_type: str = "application/json"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    quality: PlanQuality | None = None


@dataclass(frozen=True)
class Fallback:
    """What to answer if nothing better comes in time."""

    answer: Reply
    deadline: float
    cost: float
    """Seconds that a worker took to get this far."""


@dataclass(frozen=True)
class Ready:
    """The worker can take an order."""


@dataclass(frozen=True)
class Accepted:
    """The worker has begun to read an order."""


WorkerMessage = Reply | Fallback | Ready | Accepted


def framed(message: WorkRequest | WorkerMessage, body_size: int = 0) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return FRAME.pack(len(data), body_size) + data
