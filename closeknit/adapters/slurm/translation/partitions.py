"""What a job's partitions mean for it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from closeknit.adapters.slurm.records import SlurmRecord
from closeknit.adapters.slurm.translation.listing import SlurmListing, limit_of
from closeknit.adapters.slurm.values import least, span, words
from closeknit.models.words import duration

Value = TypeVar("Value")


class JobPartitions:
    """A pending job may name several, and takes the first to have room."""

    def __init__(self, job: SlurmRecord, listing: SlurmListing) -> None:
        self._job, self._listing = job, listing
        known = listing.partitions
        default = [name for name, one in known.items() if one.text("Default").upper() == "YES"]
        named = [self._spelt_out(name) for name in words(job.text("Partition"))] or default[-1:]
        self._faults = {name: self._fault(known[name]) for name in named if name in known}
        self._faults |= {
            name: f"no file has its partition {name}" for name in named if known and name not in known
        }
        self.names = [name for name in named if not self._faults.get(name)] or named
        self._records = [known[name] for name in self.names if name in known]

    def _spelt_out(self, name: str) -> str:
        """`squeue` cuts a name at nine letters."""
        longer = [one for one in self._listing.partitions if len(name) == 9 and one.startswith(name)]
        return longer[0] if len(longer) == 1 else name

    def _fault(self, partition: SlurmRecord) -> str | None:
        """One that is draining still starts the jobs that it has."""
        state, most = partition.text("State").upper(), partition.read("MaxTime", span)
        is_new = self._job.has("Script")
        if state.startswith(("DOWN", "INACT")) or (is_new and state == "DRAIN"):
            return f"its partition {partition.name} is {state.lower()}"
        if is_new and most and most < (limit_of(self._job) or 0) < math.inf:
            return f"its time limit is above the {duration(most)} of partition {partition.name}"
        return None

    @property
    def fault(self) -> str | None:
        """Why none of them would start it."""
        return self._faults.get(self.names[0]) if self.names else None

    def stated(self, key: str, parse: Callable[[str], Value]) -> Value | None:
        """By the first partition, or else for the whole cluster."""
        for record in (*self._records[:1], self._listing.settings):
            if record and record.text(key).upper() not in ("", "UNLIMITED", "CLUSTER_GLOBAL"):
                return record.read(key, parse)
        return None

    @cached_property
    def time_limit(self) -> float:
        """The job's own, or the most that it can have been given."""
        if (own := limit_of(self._job)) is not None:
            return own
        usual = self.stated("DefaultTime", span) if self._job.has("Script") else None
        return usual or self.stated("MaxTime", span) or math.inf

    @cached_property
    def tier(self) -> int:
        return max(
            (1 if (tier := one.read("PriorityTier", least)) is None else tier for one in self._records),
            default=1,
        )

    @property
    def is_exclusive(self) -> bool:
        first = self._records[:1]
        return any(
            one.text("OverSubscribe").upper() == "EXCLUSIVE" or one.text("Exclusive") == "NODE"
            for one in first
        )

    @property
    def gives_way(self) -> bool:
        """Whether Slurm would stop it for a job of a higher tier. Suspending frees no GPUs."""
        modes = words((self.stated("PreemptMode", str) or "").upper())
        by_tier = "partition_prio" in self._listing.setting("PreemptType").lower()
        return by_tier and bool(self._records) and not {"REQUEUE", "CANCEL"}.isdisjoint(modes)
