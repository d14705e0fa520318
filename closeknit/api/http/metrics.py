"""What Prometheus sees. Every label has few values, and none comes from a caller."""

from prometheus_client.core import CounterMetricFamily

from closeknit.api.messages import PlanQuality
from closeknit.api.pool.dispatch import WorkerPool
from closeknit.metrics import Instruments

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 1, 1.1, 1.25, 1.5, 2, 5, 10, 30, 60, 120)
_GPU_GAPS, _HOP_GAPS = (0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25), (0, 2, 8, 32, 128, 512)


class ServiceMetrics(Instruments):
    def __init__(self, pool: WorkerPool) -> None:
        super().__init__()
        self._pool = pool
        self._requests = self.counter("requests", "Requests, by HTTP status.", "route", "status")
        meaning = "From a request's first byte to its answer."
        self._latency = self.histogram("request_duration_seconds", meaning, *_SECONDS, labels=("route",))
        self._plans = self.counter("plans", "Plans, by their status.", "status")
        meaning = "The part of the proven bound on GPUs that a plan does not start."
        self._gpu_gap = self.histogram("plan_gpu_gap_ratio", meaning, *_GPU_GAPS)
        meaning = "A plan's excess hops above their proven bound."
        self._hop_gap = self.histogram("plan_hop_gap", meaning, *_HOP_GAPS)
        queued = self.gauge("queue_depth", "Requests that wait for a worker or a turn.")
        queued.set_function(lambda: pool.admitted - pool.working)
        self.gauge("workers_busy", "Workers that have a request.").set_function(lambda: pool.working)
        loaded = self.gauge("workers", "Workers that are up, the spare included.")
        loaded.set_function(lambda: pool.workers.loaded)
        self.registry.register(self)

    def collect(self) -> list[CounterMetricFamily]:
        meaning = "Workers that died or were killed."
        return [CounterMetricFamily("closeknit_workers_replaced", meaning, self._pool.workers.replaced)]

    def note_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)

    def note_plan(self, quality: PlanQuality) -> None:
        self._plans.labels(quality.status).inc()
        if quality.gpu_gap is not None:
            self._gpu_gap.observe(quality.gpu_gap)
        if quality.hop_gap is not None:
            self._hop_gap.observe(quality.hop_gap)
