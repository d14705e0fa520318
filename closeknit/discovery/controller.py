"""Watch the InfiniBand nodes, and start a discovery Job when they have changed and settled."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Thread
from typing import Generic, TypeVar

from closeknit.discovery import schedule
from closeknit.discovery.publish import COMPONENT
from closeknit.discovery.schedule import DiscoveryJob, NodeHealth, Schedule, Timing
from closeknit.kube.client.connection import Api, Query
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import EventRecorder
from closeknit.kube.client.resources import JOBS, NODES, Object, Resource
from closeknit.kube.client.watching import Changed, Listed, watch
from closeknit.kube.client.writing import create, delete
from closeknit.kube.election import LeaderElector, LeaseLostError
from closeknit.kube.health import Health

log = logging.getLogger(__name__)

CRON_JOBS = Resource("CronJob", "batch/v1", "cronjobs")
KEPT_JOBS = 3
_TICK = 1.0

Kept = TypeVar("Kept")
Keep = Callable[[Object], Kept]


class _Informer(Generic[Kept]):
    """What is kept of each watched object, by name."""

    def __init__(
        self, api: Api, resource: Resource, namespace: str | None, selectors: Query, keep: Keep[Kept]
    ) -> None:
        self.is_listed = False
        self._kept: dict[str, Kept] = {}

        def follow() -> None:
            for event in watch(api, resource, namespace, selectors):
                if isinstance(event, Listed):
                    self._kept = {one["metadata"]["name"]: keep(one) for one in event.objects}
                    self.is_listed = True
                elif not isinstance(event, Changed):
                    self.is_listed = False
                    log.error("cannot list", extra={"kind": resource.kind, "error": str(event.error)})
                elif event.deleted:
                    self._kept.pop(event.object["metadata"]["name"], None)
                else:
                    self._kept[event.object["metadata"]["name"]] = keep(event.object)
                del event  # a list of nodes is large

        Thread(target=follow, name=f"watch-{resource.plural}", daemon=True).start()

    def now(self) -> dict[str, Kept]:
        return self._kept.copy()


class DiscoveryMetrics(Health):
    def __init__(self) -> None:
        super().__init__()
        self.ended = self.counter("discovery_jobs", "Discovery Jobs that ended.", "outcome")
        self.success = self.gauge("discovery_last_success_timestamp_seconds", "When a Job last succeeded.")


class Controller:
    """The Jobs are made from the template of a suspended CronJob, whose name the Lease has too."""

    def __init__(
        self, api: Api, namespace: str, name: str, selector: str, timing: Timing, health: DiscoveryMetrics
    ) -> None:
        self._api, self._name, self._health, self._selector = api, name, health, selector
        self._election = LeaderElector(api, namespace, name)
        self._schedule = Schedule(timing)
        self._hosts = _Informer(api, NODES, None, {"labelSelector": selector or None}, NodeHealth.of)
        self._jobs = _Informer(api, JOBS, namespace, {"labelSelector": f"{schedule.OWNER}={name}"}, dict)
        by_name = {"fieldSelector": f"metadata.name={name}"}
        self._cron_jobs = _Informer(api, CRON_JOBS, namespace, by_name, dict)
        self._told: set[str] | None = None
        self._trouble = ""

    def run(self, stop: Event) -> None:
        with closing(EventRecorder(self._api, COMPONENT)) as self._events:
            while not stop.is_set():
                self._beat()
                with suppress(LeaseLostError):
                    if self._try(self._election.try_acquire):
                        self._lead(stop)
                stop.wait(self._election.period)

    def _lead(self, stop: Event) -> None:
        log.info("leading")
        self._told = None
        with self._election.leading():
            while not stop.wait(_TICK):
                self._election.check()
                if self._beat():
                    self._try(self._step)

    def _beat(self) -> bool:
        self._health.beat()
        self._health.ready = all(one.is_listed for one in (self._hosts, self._jobs, self._cron_jobs))
        return self._health.ready

    def _try(self, call: Callable[[], Kept]) -> Kept | None:
        try:
            return call()
        except ApiError as error:
            self._complain(str(error))
            return None

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("cannot discover", extra={"error": trouble})
        self._trouble = trouble

    def _step(self) -> None:
        if not (cron_job := self._cron_jobs.now().get(self._name)):
            self._complain(f"there is no CronJob {self._name} to take the Job from")
            return
        hosts, runs = self._hosts.now(), schedule.in_order(self._jobs.now().values())
        self._report(cron_job, runs)
        state = schedule.state_of(hosts, cron_job)
        if reason := self._schedule.due(state, runs, time.time()):
            if node := schedule.node_for(hosts, runs):
                self._start(cron_job, schedule.job_for(cron_job, node, state, runs), f"on {node}: {reason}")
            else:
                cause = f"No node is ready and schedulable among those with the labels {self._selector!r}"
                self._events.record(cron_job, "NoDiscoveryNode", cause, warning=True)
                self._complain(cause)
        for run in [run for run in runs if run.node and run.outcome != "running"][:-KEPT_JOBS]:
            self._election.check()
            delete(self._api, JOBS, run.job)

    def _start(self, cron_job: Object, job: Object, why: str) -> None:
        name = job["metadata"]["name"]
        self._election.check()
        try:
            create(self._api, JOBS, job, patience=0)
        except ApiError as error:
            if error.status == 409:  # the watch has yet to show it
                return
            cause = f"Cannot create Job {name}: {error}"
            self._events.record(cron_job, "DiscoveryFailed", cause, warning=True)
            raise
        self._schedule.started()
        self._trouble = ""
        log.info("started a Job", extra={"job": name, "why": why})
        self._events.record(cron_job, "DiscoveryStarted", f"Started Job {name} {why}")

    def _report(self, cron_job: Object, runs: list[DiscoveryJob]) -> None:
        """A Job whose pod never ran raises no Event itself. Of those that ended before us, one counts."""
        ended = {run.job["metadata"]["uid"]: run for run in runs if run.outcome != "running"}
        untold = list(ended)[-1:] if self._told is None else [uid for uid in ended if uid not in self._told]
        for uid in untold:
            run, name = ended[uid], ended[uid].job["metadata"]["name"]
            self._health.ended.labels(run.outcome).inc()
            log.info("a Job ended", extra={"job": name, "outcome": run.outcome})
            if run.outcome == "failed":
                cause = f"Job {name} failed on {run.node or 'its node'}, and changed nothing: {run.why}"
                self._events.record(cron_job, "DiscoveryFailed", cause, warning=True)
        self._told = set(ended)
        if successes := [run.since for run in runs if run.outcome == "succeeded"]:
            self._health.success.set(max(successes))
