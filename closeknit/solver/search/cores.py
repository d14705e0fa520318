"""The cores that this process can really use."""

import math
import os
from pathlib import Path

_QUOTAS = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """In a container the machine's count is too high, and more threads than the quota are throttled."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTAS:
        try:
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return min(count, math.ceil(quota / period))
    return count
