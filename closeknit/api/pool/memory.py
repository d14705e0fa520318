"""How much memory one worker may take, so that no request can starve the machine."""

import os
import resource
from contextlib import suppress
from pathlib import Path

_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")
_LEAST = 2**30


def default_limit(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Half of what the machine has, or the container if that is less."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in _LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int((cgroup / name).read_text()))
    return max(min(sizes) // 2, _LEAST)


def confine(limit: int) -> None:
    """This process, and each child by itself. The kernel also kills them sooner than the server."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    with suppress(OSError, ValueError):  # a lower limit holds already
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
