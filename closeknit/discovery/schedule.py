"""When the next Job is due, and where it runs. Pure: objects and the time go in."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import orjson

from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.kube.client.resources import Object
from closeknit.kube.client.retries import backoff
from closeknit.kube.objects import condition, created_at, is_leaving, uid_of

OWNER = "closeknit.io/discovery"
"""A label on each Job, with the name of the CronJob that it was made from."""
_STATE, _NODE, _NUMBER, _FAILURES = (
    f"closeknit.io/discovery-{key}" for key in ("state", "node", "number", "failures")
)
_MOST_DEBOUNCES = 10
_MOST_RETRY_PERIODS = 32


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    debounce: float
    refresh: float
    retry: float


@dataclass(frozen=True)
class NodeHealth:
    """What matters of a node. Heartbeats and labels do not, and a node is recabled across a reboot."""

    boot: str
    is_ready: bool
    is_open: bool
    """Neither cordoned nor on its way out."""

    @classmethod
    def of(cls, node: Object) -> "NodeHealth":
        boot = node.get("status", {}).get("nodeInfo", {}).get("bootID") or uid_of(node)
        is_closed = node.get("spec", {}).get("unschedulable") or is_leaving(node)
        return cls(boot, condition(node, "Ready").get("status") == "True", not is_closed)


@dataclass(frozen=True)
class DiscoveryJob:
    """A Job, ours or one that an operator started."""

    job: Object
    outcome: Literal["running", "succeeded", "failed"]
    since: float
    """When it ended, or else when it was made."""
    why: str = ""

    @classmethod
    def of(cls, job: Object) -> "DiscoveryJob":
        for one in job.get("status", {}).get("conditions") or ():
            if one["status"] == "True" and one["type"] in ("Complete", "Failed"):
                ended = moment(one.get("lastTransitionTime")) or created_at(job)
                why = one.get("message") or one.get("reason", "")
                return cls(job, "failed" if one["type"] == "Failed" else "succeeded", ended, why)
        return cls(job, "running", created_at(job))

    @property
    def node(self) -> str:
        return self.note(_NODE)

    def note(self, key: str) -> str:
        return str((self.job["metadata"].get("annotations") or {}).get(key, ""))

    def count(self, key: str) -> int:
        return int(self.note(key)) if self.note(key).isdecimal() else 0


def in_order(jobs: Iterable[Object]) -> list[DiscoveryJob]:
    """The oldest first."""
    runs = map(DiscoveryJob.of, jobs)
    return sorted(runs, key=lambda run: (run.job["metadata"]["creationTimestamp"], run.count(_NUMBER)))


def state_of(hosts: Mapping[str, NodeHealth], cron_job: Object) -> str:
    """A digest of all that calls for a new discovery. Each Job keeps its own, so a restart repeats none."""
    up = {name: host.boot for name, host in hosts.items() if host.is_ready}
    state = orjson.dumps([up, cron_job["spec"]["jobTemplate"]], option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(state).hexdigest()[:16]


class Schedule:
    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._state = ""
        self._first_change: float | None = None
        self._last_change = 0.0

    def due(self, state: str, runs: Sequence[DiscoveryJob], now: float) -> str | None:
        """The reason for a Job now, if there is one."""
        timing = self._timing
        if state != self._state:
            self._state, self._last_change = state, now
        is_stale = state != next((run.note(_STATE) for run in reversed(runs) if run.note(_STATE)), None)
        if not is_stale:
            self._first_change = None
        elif self._first_change is None:
            self._first_change = now
        if any(run.outcome == "running" for run in runs):
            return None
        if runs and runs[-1].outcome == "failed":
            pause = backoff(runs[-1].count(_FAILURES), timing.retry, _MOST_RETRY_PERIODS * timing.retry)
            return "the last discovery failed" if now >= runs[-1].since + pause else None
        if self._first_change is not None:
            # In a large cluster the nodes may never all keep still.
            latest = self._first_change + _MOST_DEBOUNCES * timing.debounce
            quiet = min(self._last_change + timing.debounce, latest)
            reason = "the nodes or the settings changed" if runs else "there was none yet"
            return reason if now >= quiet else None
        is_old = timing.refresh and now >= runs[-1].since + timing.refresh
        return "it is time to look again" if is_old else None

    def started(self) -> None:
        self._first_change = None


def node_for(hosts: Mapping[str, NodeHealth], runs: Sequence[DiscoveryJob]) -> str | None:
    """The node that last worked. After a failure the next one by name, so that all get their turn."""
    usable = sorted(name for name, host in hosts.items() if host.is_ready and host.is_open)
    last = next((run for run in reversed(runs) if run.node), None)
    if last and last.outcome == "succeeded" and last.node in usable:
        return last.node
    return next((name for name in usable if last and name > last.node), usable[0] if usable else None)


def job_for(cron_job: Object, node: str, state: str, runs: Sequence[DiscoveryJob]) -> Object:
    """Its name follows from the Jobs before it, so that creating it twice makes one."""
    owner, job = cron_job["metadata"], deepcopy(cron_job["spec"]["jobTemplate"])
    number = 1 + max((run.count(_NUMBER) for run in runs), default=0)
    failures = runs[-1].count(_FAILURES) + 1 if runs and runs[-1].outcome == "failed" else 0
    metadata = job.get("metadata", {})
    notes = {_STATE: state, _NODE: node, _NUMBER: str(number), _FAILURES: str(failures)}
    reference = {"apiVersion": "batch/v1", "kind": "CronJob", "name": owner["name"], "uid": owner["uid"]}
    job["metadata"] = {
        "namespace": owner["namespace"],
        "name": f"{owner['name']}-{number}",
        "labels": metadata.get("labels", {}) | {OWNER: owner["name"]},
        "annotations": metadata.get("annotations", {}) | notes,
        # Not as its controller, or the CronJob would prune the Jobs that hold our state.
        "ownerReferences": [reference],
    }
    there = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    affinity = job["spec"]["template"]["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})
    affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": [there]}
    return dict(job)
